"""The commented configs that `sixgate init` can start from. In a checkout they are links to those in `examples/`."""

from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

lazy import tomlkit

type Table = MutableMapping[str, Any]


@dataclass(frozen=True)
class Template:
    """An example config. `platform` is set if the config is safe on that platform alone."""

    name: str
    summary: str
    platform: str = ""

    def filled_in(self, answers: Mapping[str, Any]) -> Table:
        """The example, with its comments, and with the tables that `init` has learned in place of its own."""
        config: Table = tomlkit.parse((files(__package__) / "examples" / f"{self.name}.toml").read_text("utf-8"))
        config["providers"] = answers["providers"]
        config["agents"]["default"]["model"] = answers["agents"]["default"]["model"]
        if "models" in answers:
            config["models"] = answers["models"]
        _set_budget(config, answers)
        _set_platform(config, answers)
        return config


TEMPLATES = {
    template.name: template
    for template in (
        Template("support-bot", "answers anyone from your documents, and hands over to your team"),
        # `slack:*` means one company's staff, but on another platform the star would let in the whole world.
        Template("company-assistant", "serves a Slack workspace, with documents that only HR can use", "slack"),
        Template("personal-assistant", "serves you alone, with memory, reminders, files and the web"),
    )
}


def _set_budget(config: Table, answers: Mapping[str, Any]) -> None:
    if "budget" in answers:
        config["budget"].update(answers["budget"])
        return
    # Any cap on money needs the model's price, which is asked for only with a monthly cap.
    del config["budget"]
    for level in config["permissions"].get("levels", {}).values():
        level.pop("usd_per_day", None)


def _set_platform(config: Table, answers: Mapping[str, Any]) -> None:
    """Replace the example's channel and every id that belongs to it."""
    if "channels" in answers:
        config["channels"] = answers["channels"]
    else:
        del config["channels"]
    owners = answers.get("permissions", {}).get("owners", [])
    permissions = config["permissions"]
    permissions["owners"] = owners
    if "users" in permissions:
        permissions["users"] = [f"{platform}:*" for platform in answers.get("channels", {})]
    for group in permissions.get("groups", {}).values():
        group["members"] = owners

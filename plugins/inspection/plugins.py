"""`sixgate plugins`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from sixgate.gateway import AUTO, AgentSettings, CliCommand, Gateway, Host, TaskSettings, load_config
from sixgate.plugins.inspection.scaffold import KINDS, write_plugin


def _plugins_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["list", "new"],
        default="list",
        help="`new` creates a plugin project (default: list)",
    )
    parser.add_argument("name", nargs="?", help="for `new`: the plugin's name")
    parser.add_argument(
        "--kind", choices=KINDS, default="classifier", help="for `new`: what the plugin adds (default: classifier)"
    )


async def plugins(args: argparse.Namespace) -> int:
    if args.action == "new":
        folder = write_plugin(args.name or "", args.kind, Path.cwd())
        print(f"Wrote {folder.name}. Next: pip install -e './{folder.name}[test]' && pytest {folder.name}")
        return 0
    config = load_config(args.config, starter=True)
    host = Gateway(config).host
    print("Plugins")
    for name, origin in config.registry.origins.items():
        hooks = ", ".join(hook.removeprefix("sixgate_") for hook in config.registry.hooks_of(name))
        print(f"  {name:<14} {origin}: {hooks}")
    for name, agent in config.agents.items():
        print(f"\nAgent {name}", *_stages(host, agent.for_task(TaskSettings())), sep="\n")
        for task, own in agent.tasks.items():
            print(f"\nAgent {name}, for {task} tasks", *_stages(host, agent.for_task(own)), sep="\n")
    return 0


def _stages(host: Host, agent: AgentSettings) -> Iterator[str]:
    def line(role: str, name: str, note: str = "") -> str:
        component = host.config.component(role, name)
        kind = "" if component.kind == component.name else f"kind {component.kind}, "
        return f"  {role:<12}{component.name} ({kind}plugin {component.plugin}){note}"

    for role in ("classifier", "router", "assembler", "transport", "scorer", "learner"):
        if role != "transport":
            yield line(role, getattr(agent, role))
            continue
        models = [model.id for model in host.models.all()] if agent.model == AUTO else [agent.model, *agent.fallbacks]
        for model in models:
            yield line(role, model.partition("/")[0], f" for {model}")


PLUGINS = CliCommand(
    "plugins",
    "show the plugins and each agent's six stages, or start a new plugin",
    plugins,
    _plugins_arguments,
    keeps_root=True,
)

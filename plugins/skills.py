"""Agent Skills: folders with a SKILL.md. The prompt lists them, and the model reads the one that it needs."""

import json
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

lazy import yaml

from sixgate.gateway import ConfigError, ContextSource, Host, Settings, Tool, ToolError, Turn, hookimpl, tool
from sixgate.gateway.concurrency import in_thread
from sixgate.gateway.text import clip, read_text, suggestion
from sixgate.plugins.documents import read_document

log = logging.getLogger(__name__)

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_LONGEST_FILE = 100_000  # characters
_LONGEST_DESCRIPTION = 2000


class SkillSettings(Settings, frozen=True):
    """The `[skills]` table."""

    folders: tuple[Path, ...] = ()


class Skill(NamedTuple):
    """A skill's name and description, and its SKILL.md."""

    name: str
    description: str
    file: Path


def load_skill(file: Path) -> Skill:
    """Read a SKILL.md's front matter. A skill with no `name` takes its folder's. Raises `ConfigError`."""
    if not (found := _FRONT_MATTER.match(read_text(file))):
        raise ConfigError("it does not start with front matter between two lines of ---")
    # Many published skills have a colon in an unquoted description, which YAML refuses.
    loose = re.sub(r"(?m)^(description:[ \t]+)([^\"'|>\s].*: .*)$", lambda m: m[1] + json.dumps(m[2]), found[1])
    try:
        fields = yaml.load(loose, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ConfigError(f"its front matter is not valid YAML: {getattr(error, 'problem', error)}") from None
    name, description = (fields.get(key) if isinstance(fields, dict) else None for key in ("name", "description"))
    name = name or file.parent.name
    if name != file.parent.name or not re.fullmatch(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*", name):
        raise ConfigError("`name` must be its folder's, in up to 64 small letters, digits and single hyphens")
    if not (isinstance(description, str) and description.strip()):
        raise ConfigError("it has no `description`")
    return Skill(name, " ".join(description.split()), file.resolve())


class Skills(ContextSource):
    """The skills in some folders, at any depth."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.by_name: dict[str, Skill] = {}
        self.problems: list[str] = []
        """A line for each file or folder that is not used, or not in full, with the reason."""
        self._visited: set[Path] = set()
        for folder in folders:
            if not folder.is_dir():
                raise ConfigError(f"there is no folder {folder}", key="skills.folders")
            self._look_in(folder)
        for problem in self.problems:
            log.warning("skills: %s", problem)

    def _look_in(self, folder: Path) -> None:
        """A folder with a SKILL.md is a skill, and all else in it is that skill's. Any other is a category."""
        if folder.resolve() in self._visited:
            return
        self._visited.add(folder.resolve())
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            self.problems.append(f"skipped {folder}: it cannot be opened: {error.strerror}")
            return
        files = [entry for entry in entries if entry.name.lower() == "skill.md"]
        for file in files:
            self._load(file)
        for entry in entries:
            if entry.name.startswith("."):
                self.problems.append(f"skipped {entry}: it is hidden")
            elif entry.is_dir() and (not files or any(entry.glob("skill.md", case_sensitive=False))):
                self._look_in(entry)
            elif not files:
                self.problems.append(f"skipped {entry}: it is in no folder that has a SKILL.md")

    def _load(self, file: Path) -> None:
        try:
            skill = load_skill(file)
            if skill.name in self.by_name:
                raise ConfigError(f"{self.by_name[skill.name].file} has the same name")
        except ConfigError as error:
            self.problems.append(f"skipped {file}: {error}")
            return
        if len(skill.description) > _LONGEST_DESCRIPTION:
            self.problems.append(
                f"shortened {file}: the prompt has {_LONGEST_DESCRIPTION:,} characters of a description"
            )
        self.by_name[skill.name] = skill._replace(description=clip(skill.description, _LONGEST_DESCRIPTION))

    def permitted(self, turn: Turn) -> dict[str, Skill]:
        """The skills that this sender may use."""
        return {name: skill for name, skill in self.by_name.items() if turn.rights.tools.permits(f"skill::{name}")}

    async def instructions(self, turn: Turn) -> str:
        lines = [f"- {skill.name}: {skill.description}" for skill in self.permitted(turn).values()]
        return (
            "\n".join(["Skills. When one suits the task, first call read_skill and follow it:", *lines])
            if lines
            else ""
        )

    async def read_skill(self, name: str, turn: Turn, file: str = "") -> str:
        """Read a skill's instructions, or a file that they name."""
        if name not in (skills := self.permitted(turn)):
            raise ToolError(f"There is no such skill; {suggestion(name, skills)}")
        root = skills[name].file.parent
        path = (root / file).resolve() if file else skills[name].file
        if not (path.is_relative_to(root) and path.is_file()) or any(
            p.startswith(".") for p in path.relative_to(root).parts
        ):
            raise ToolError(f"The skill has no file {file}.")
        person = turn.origin.sender
        data = await in_thread(person, path.read_bytes)
        text = (await read_document(data, name=path.name, limit=_LONGEST_FILE, person=person)).text
        return text if file else _FRONT_MATTER.sub("", text, count=1)


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"skills": SkillSettings}


def _skills(host: Host) -> Skills:
    return Skills(host.section("skills", SkillSettings).folders)


def loaded_skills(host: Host) -> Skills | None:
    """The gateway's skills, or None if it has no folders of them."""
    loaded = (each for each in host.components.built.values() if isinstance(each, Skills))
    return next(loaded, None)


@hookimpl
def sixgate_tools(host: Host) -> Iterable[Tool]:
    if host.section("skills", SkillSettings).folders:
        skills = host.shared(_skills)
        host.tools.skills += skills.by_name
        yield tool(
            skills.read_skill,
            group="skill",
            side_effects=False,
            needs_grant=False,
            offered=lambda turn: bool(skills.permitted(turn)),
            max_output=_LONGEST_FILE,
        )


@hookimpl
def sixgate_context(host: Host) -> Iterable[ContextSource]:
    return [host.shared(_skills)] if host.section("skills", SkillSettings).folders else []

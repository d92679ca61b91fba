"""Finding the tool patterns in a config that match nothing."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple, Protocol, runtime_checkable

from sixgate.gateway.pipeline.tool import JsonObject, Tool, ToolError
from sixgate.gateway.values.errors import ConfigError
from sixgate.gateway.values.rights import matches
from sixgate.gateway.values.text import suggestion


class Reference(NamedTuple):
    """The tool patterns of one setting."""

    key: str
    patterns: tuple[str, ...]
    restricts: bool
    arguments: tuple[str, ...] | None = None
    """For a rule about calls: the arguments that it looks at."""


class LateGroup(NamedTuple):
    """A group whose tools are known only once their server has listed them."""

    prefixes: tuple[str, ...]
    """What its tools' full names start with."""
    tools: Sequence[Tool] | None
    """None while they are not known."""


@runtime_checkable
class ListsLate(Protocol):
    """A source of tools that can say beforehand which names they may have."""

    def late_groups(self) -> Mapping[str, LateGroup]:
        """By the group's name."""

    def own_tools(self) -> Sequence[Tool]:
        """The tools that it has whatever its servers list."""


def absent_tool(group: str, name: str, *arguments: str) -> Tool:
    """A stand-in for a tool that a config may name, although the gateway does not run it here."""

    async def run(arguments: JsonObject, turn: object) -> str:
        raise ToolError("This tool is off.")

    return Tool(name, "", {"properties": {argument: {} for argument in arguments}}, run, group)


def provider_tool(name: str) -> Tool:
    """A stand-in for a tool that a provider runs. Any but a search is taken to have side effects."""
    is_web = name.startswith(("web_search", "x_search"))
    return dataclasses.replace(
        absent_tool("web" if is_web else "provider", name),
        side_effects=not (is_web or name in ("file_search", "collections_search")),
        aliases=(f"provider::{name}",),
        # Such a search opens pages too, so a restriction on fetching must reach it.
        short_names=("web_fetch", "web::web_fetch") if name.startswith("web_search") else (),
        run_by_provider=True,
    )


class KnownTools:
    """The tools that exist at one moment, and the groups that may bring more."""

    def __init__(
        self, tools: Iterable[Tool], groups: Mapping[str, LateGroup], skills: Iterable[str], *, open_ended: bool
    ) -> None:
        """With `open_ended`, some source may yet bring a tool of any name."""
        self._tools = [*tools, *(tool for group in groups.values() for tool in group.tools or ())]
        self._groups = groups
        self._skills = tuple(f"skill::{name}" for name in skills)
        self._open_ended = open_ended

    def check(self, reference: Reference) -> None:
        """Raise `ConfigError` for what no tool could ever match, or what a grant leaves in doubt."""
        for pattern in () if reference.restricts else reference.patterns:
            self._check_grant(pattern, reference.key)
        if not self._open_ended:
            for problem in self.problems(reference):
                raise ConfigError(problem, key=reference.key)

    def problems(self, reference: Reference) -> Iterator[str]:
        """What matches no tool, and cannot match one of a group that is still to be listed."""
        matched: list[Tool] = []
        awaited = False
        for pattern in reference.patterns:
            tools = self._matching(pattern, reference)
            matched += tools
            if self._is_awaited(pattern, reference.restricts):
                awaited = True
            elif not (tools or self._names_skill(pattern, reference) or self._is_off(pattern, reference.restricts)):
                yield f"`{pattern}` matches no tool; {self._advice(pattern, reference)}"
        if reference.arguments and matched and not awaited:
            yield from _unknown_arguments(reference.arguments, matched)

    def _matching(self, pattern: str, reference: Reference) -> list[Tool]:
        # A rule sees the call that a tool such as `mcp_call` stands for, and never that tool.
        tools = (tool for tool in self._tools if reference.arguments is None or not tool.stands_for)
        if reference.restricts:
            return [tool for tool in tools if tool.restricted_by((pattern,))]
        return [tool for tool in tools if tool.granted_by((pattern,))]

    def _is_awaited(self, pattern: str, restricts: bool) -> bool:
        unlisted = [group for group in self._groups.values() if group.tools is None]
        if unlisted and "::" not in pattern and (restricts or (len(self._groups) == 1 and "*" not in pattern)):
            return True  # it may be a tool's short name
        return any(_may_start_with(pattern, prefix) for group in unlisted for prefix in group.prefixes)

    def _names_skill(self, pattern: str, reference: Reference) -> bool:
        """A rule about calls sees only `read_skill`, and never a skill's name."""
        return reference.arguments is None and matches((pattern,), self._skills)

    def _is_off(self, pattern: str, restricts: bool) -> bool:
        """Without any skill or any server, skills or MCP are off, as the shell may be."""
        head, _, rest = pattern.lower().partition("::")
        if head == "skill":
            return not self._skills
        return head == "mcp" and not self._groups and (not restricts or rest in ("", "*"))

    def _check_grant(self, pattern: str, key: str) -> None:
        name = pattern.lower()
        tool = next((tool for tool in self._tools if tool.name.lower() == name != tool.group.lower()), None)
        if tool and any(other.group.lower() == name for other in self._tools):
            problem = f"`{pattern}` is both a tool and a group; write `{tool.group}::{tool.name}` or `{pattern}::*`"
            raise ConfigError(problem, key=key)

    def _advice(self, pattern: str, reference: Reference) -> str:
        names = {name for tool in self._tools if not tool.stands_for for name in tool.names}
        names |= {tool.group for tool in self._tools} | set(self._groups)
        if reference.arguments is None:
            names.update(self._skills)
        head, _, rest = pattern.partition("::")
        for group in self._groups:
            if group.lower().endswith(f"::{head.lower()}"):
                return f"did you mean `{group}::{rest or '*'}`?"
        advice = suggestion(pattern, names)
        if not advice.startswith("did you mean"):  # all the names could run to thousands
            advice = suggestion("", {f"{group}::*" for group in (*self._groups, *(t.group for t in self._tools))})
        if self._groups and not reference.restricts and "::" not in pattern:
            advice += f" (to grant a server's tool, name the server too, as in `{min(self._groups)}::{pattern}`)"
        return advice


def _may_start_with(pattern: str, prefix: str) -> bool:
    """Whether the pattern matches some name that starts so, itself or as a group."""
    pattern = pattern.lower()
    prefix = prefix.lower()
    if prefix.startswith(f"{pattern.rstrip(':')}::"):
        return True
    return any(fnmatchcase(prefix, pattern[:end]) for end in range(1, len(pattern) + 1))


def _unknown_arguments(wanted: tuple[str, ...], tools: list[Tool]) -> Iterator[str]:
    declared: list[set[str]] = []
    for tool in tools:
        properties = tool.parameters.get("properties")
        composed = any(re.fullmatch(r"\$ref|(all|any|one)Of|patternProperties", word) for word in tool.parameters)
        if composed or tool.parameters.get("additionalProperties"):
            return  # it may take any argument
        declared.append(set(properties) if isinstance(properties, dict) else set())
    known = set[str]().union(*declared)
    for name in wanted:
        if name not in known:
            yield f"none of its tools has an argument `{name}`; {suggestion(name, known)}"
    if known.issuperset(wanted) and not any(names.issuperset(wanted) for names in declared):
        yield f"none of its tools has all of the arguments {', '.join(wanted)}; write a rule for each"

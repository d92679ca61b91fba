"""The tools that agents share."""

import functools
import logging
from typing import TYPE_CHECKING

from sixgate.gateway.pipeline.tool import Tool
from sixgate.gateway.pipeline.tool_references import KnownTools, LateGroup, ListsLate, Reference, absent_tool
from sixgate.gateway.values.rights import Allowed

if TYPE_CHECKING:
    from sixgate.gateway.pipeline.parts import ToolSource
    from sixgate.gateway.pipeline.turn import Turn

log = logging.getLogger(__name__)

# Bundled tools that are off without a sandbox, an engine or a skill. One config must do for machines with and without.
_OPTIONAL = (
    absent_tool("system", "shell", "command"),
    absent_tool("web", "web_search", "query"),
    absent_tool("skill", "read_skill", "name", "file"),
)


class Toolbox:
    """Tools and sources of tools, which may be added and removed at any time. Of two with one name, the first holds."""

    def __init__(self) -> None:
        self._entries: list[Tool | ToolSource] = []
        self.absent = list(_OPTIONAL)
        """Tools that a config may name, although they are off or a provider runs them."""
        self.skills: list[str] = []
        """The names of the skills, which permissions treat as tools of the group `skill`."""
        self._references: list[Reference] = []

    def add(self, entry: Tool | ToolSource) -> None:
        if callable(entry) and not hasattr(entry, "tools"):
            raise TypeError("a toolbox takes a `Tool`; make one of the function with `tool` or `aio.tool`")
        if isinstance(entry, Tool) and entry.name in self.all():
            raise ValueError(f"there is already a tool called {entry.name}")
        self._entries.append(entry)

    def remove(self, entry: Tool | ToolSource | str) -> None:
        """A tool may be given by its name."""
        self._entries.remove(self.all()[entry] if isinstance(entry, str) else entry)

    def tools(self) -> list[Tool]:
        """This makes one toolbox a source for another."""
        return list(self.all().values())

    def all(self) -> dict[str, Tool]:
        tools: dict[str, Tool] = {}
        for entry in self._entries:
            if isinstance(entry, Tool):
                tools.setdefault(entry.name, entry)
                continue
            try:
                for tool in entry.tools():
                    tools.setdefault(tool.name, tool)
            except Exception:
                log.exception("the tool source %r failed, so its tools are left out", entry)
        return tools

    def usable(self, turn: Turn) -> list[Tool]:
        granted = _granted(tuple(self.all().values()), turn.rights.tools, turn.origin.private)
        return [tool for tool in granted if _is_offered(tool, turn)]

    def refer(
        self, key: str, patterns: tuple[str, ...], *, restricts: bool, arguments: tuple[str, ...] | None = None
    ) -> None:
        """Have the patterns of a setting checked once all tools are known. A rule about calls gives its `arguments`."""
        if patterns != ("*",) or arguments:
            self._references.append(Reference(key, patterns, restricts, arguments))

    def check_references(self) -> None:
        """Raise `ConfigError` for a setting that can match no tool."""
        if self._references:
            known = self._known()
            for reference in self._references:
                known.check(reference)

    def check_grant(self, key: str, patterns: tuple[str, ...]) -> None:
        """Raise `ConfigError` if a `tools` list that is given at run time has a pattern that can match nothing."""
        if patterns != ("*",):
            self._known().check(Reference(key, patterns, restricts=False))

    def has_open_references(self) -> bool:
        """Whether some setting may depend on tools that come and go."""
        return bool(self._references) and not all(isinstance(entry, Tool) for entry in self._entries)

    def unmatched(self) -> list[str]:
        """A line for each setting that matches none of the tools that are now known."""
        known = self._known()
        return [f"{each.key}: {problem}" for each in self._references for problem in known.problems(each)]

    def reserved_names(self) -> set[str]:
        """The names and groups of the fixed tools in lower case, by which a grant never means a server's tool."""
        fixed = [*self.absent, *(entry for entry in self._entries if isinstance(entry, Tool))]
        return {name.lower() for tool in fixed for name in (tool.name, tool.group)}

    def late_groups(self) -> dict[str, LateGroup]:
        """The groups whose tools are known only once a server has listed them, by name."""
        sources = (entry for entry in self._entries if isinstance(entry, ListsLate))
        return {name: group for source in sources for name, group in source.late_groups().items()}

    def _known(self) -> KnownTools:
        tools = [*self.tools(), *self.absent]
        for entry in self._entries:
            if isinstance(entry, ListsLate):
                tools += entry.own_tools()
        open_ended = not all(isinstance(entry, Tool | ListsLate) for entry in self._entries)
        return KnownTools(tools, self.late_groups(), self.skills, open_ended=open_ended)


def may_use(turn: Turn, tool: Tool) -> bool:
    return _is_granted(tool, turn.rights.tools, turn.origin.private) and _is_offered(tool, turn)


def _is_offered(tool: Tool, turn: Turn) -> bool:
    return tool.offered is None or tool.offered(turn)


@functools.lru_cache(maxsize=64)
def _granted(tools: tuple[Tool, ...], allowed: Allowed, private: bool) -> list[Tool]:
    return [tool for tool in tools if _is_granted(tool, allowed, private)]


def _is_granted(tool: Tool, allowed: Allowed, private: bool) -> bool:
    return tool.within(allowed if tool.needs_grant else Allowed((), allowed.deny)) and (
        private or not tool.private_only
    )

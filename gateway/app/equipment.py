"""From what a program hands an `Agent` to what the turn loop takes."""

import inspect
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from math import inf
from typing import Any, cast

import msgspec

from sixgate.gateway.pipeline.parts import Ruling, ToolSource
from sixgate.gateway.pipeline.tool import JsonObject, Tool, tool
from sixgate.gateway.pipeline.toolbox import Toolbox
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.values.approvals import ApprovalRequest, Response
from sixgate.gateway.values.errors import ConfigError
from sixgate.gateway.values.rights import Allowed

ToolLike = Tool | ToolSource | Callable[..., Any] | str
"""A tool, a source or shared `Toolbox`, a typed function, or a pattern of the runtime's own, such as `file::*`."""
ApprovalHook = Callable[[Tool, JsonObject], bool | Awaitable[bool]]


def plain_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """A program's settings as a config file would give them. Raises `ConfigError`."""
    return cast(dict[str, Any], msgspec.to_builtins(settings, enc_hook=_path_of))


def _path_of(value: object) -> str:
    """A path is the one kind of object that a setting may hold."""
    if not isinstance(value, os.PathLike):
        raise ConfigError(f"a setting takes text, numbers, lists and dicts, and was given {value!r}", key="agent")
    return str(os.fspath(value))


@dataclass(frozen=True)
class _Matching:
    toolbox: Toolbox
    pattern: str

    def tools(self) -> list[Tool]:
        allowed = Allowed(((self.pattern,),))
        return [each for each in self.toolbox.tools() if each.within(allowed)]


def as_entry(given: ToolLike, bundled: Toolbox) -> Tool | ToolSource:
    if isinstance(given, str):
        return _Matching(bundled, given)
    return tool(given) if callable(given) and not hasattr(given, "tools") else cast(Tool | ToolSource, given)


@dataclass(frozen=True)
class HookApprover:
    """Puts each tool call to a program's `approve` function."""

    hook: ApprovalHook
    seconds = inf  # it may be asking a person

    async def review(self, tool: Tool, arguments: JsonObject, turn: Turn) -> Ruling:
        answer = self.hook(tool, arguments)
        approved = await answer if inspect.isawaitable(answer) else answer
        return Ruling("allow") if approved else Ruling("deny", "the program did not approve it")


async def hook_has_approved(path: str, request: ApprovalRequest) -> Response:
    """A program's hook is asked about every call, so it has said yes to any that gets this far."""
    return "yes"

"""`[[approvals.rules]]`: which tool calls run, ask first or are denied. The first rule that matches decides."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any

from msgspec import Meta

from sixgate.gateway import (
    Allowed,
    Approver,
    ConfigError,
    Decision,
    Host,
    JsonObject,
    Patterns,
    Regex,
    Ruling,
    Settings,
    Tool,
    Turn,
    hookimpl,
    suggestion,
)

# With any of these a command line can start more than its first word, or write where it likes.
_SHELL_SYNTAX = re.compile(r"[;&|<>$`(){}\\\n\r]")


class Rule(Settings, frozen=True, kw_only=True):
    decision: Decision
    tools: Patterns = ("*",)
    levels: tuple[str, ...] = ()
    arguments: dict[str, Regex] = {}
    commands: tuple[Annotated[str, Meta(pattern=r"\S")], ...] = ()

    def __post_init__(self) -> None:
        if self.commands and self.decision != "allow":
            raise ValueError("`commands` can only allow, since a command can be disguised; ask or deny in a later rule")

    def matches(self, tool: Tool, arguments: JsonObject, turn: Turn) -> bool:
        return (
            tool.within(Allowed((self.tools,)))
            and (not self.levels or turn.rights.level in self.levels)
            and all(
                name in arguments and re.search(text, str(arguments[name])) for name, text in self.arguments.items()
            )
            and (not self.commands or self._covers(str(arguments.get("command", ""))))
        )

    def _covers(self, command: str) -> bool:
        try:
            words = [] if _SHELL_SYNTAX.search(command) else shlex.split(command)
        except ValueError:
            return False
        return any(words[: len(start)] == start for start in map(str.split, self.commands))


class ApprovalSettings(Settings, frozen=True):
    rules: tuple[Rule, ...] = ()


class Rules:
    def __init__(self, rules: Sequence[Rule], levels: Collection[str]) -> None:
        self._rules = rules
        for index, rule in enumerate(rules):
            for level in set(rule.levels) - set(levels):
                problem = f"there is no level `{level}`; {suggestion(level, levels)}"
                raise ConfigError(problem, key=f"approvals.rules[{index}].levels")

    async def review(self, tool: Tool, arguments: JsonObject, turn: Turn) -> Ruling | None:
        for number, rule in enumerate(self._rules, 1):
            if rule.matches(tool, arguments, turn):
                return Ruling(rule.decision, f"rule {number} of `approvals.rules`")
        return None


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"approvals": ApprovalSettings}


@hookimpl
def sixgate_approvers(host: Host) -> Iterable[Approver]:
    rules = host.section("approvals", ApprovalSettings).rules
    return [Rules(rules, host.people.permissions.roster.levels)] if rules else []

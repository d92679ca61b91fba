"""`[[approvals.rules]]`: which tool calls run, ask first or are denied. The first rule that matches decides."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Protocol, runtime_checkable
from urllib.parse import urlsplit
lazy import shlex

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
)
from sixgate.gateway.text import suggestion

# With any of these a command line can start more than its first word, or write where it likes.
_SHELL_SYNTAX = re.compile(r"[;&|<>$`(){}\\\n\r]")


class Rule(Settings, frozen=True, kw_only=True):
    """One of `[[approvals.rules]]`. It matches a call that meets all of its conditions."""

    decision: Decision
    tools: Patterns = ("*",)
    levels: tuple[str, ...] = ()
    side_effects: bool | None = None
    hosts: Patterns = ()
    approvers: tuple[str, ...] = ()
    arguments: dict[str, Regex] = {}
    commands: tuple[Annotated[str, Meta(pattern=r"\S")], ...] = ()

    def __post_init__(self) -> None:
        if self.commands and self.decision != "allow":
            raise ValueError("`commands` can only allow, since a command can be disguised; ask or deny in a later rule")
        if self.approvers and self.decision != "ask":
            raise ValueError('`approvers` goes with `decision = "ask"`')
        for host in self.hosts:
            if "/" in host or host.count(":") == 1 or host.startswith("."):
                raise ValueError(f"in `hosts`, write `{host}` in the form `example.org` or `*.example.org`")

    @property
    def restricts(self) -> bool:
        """In doubt, a rule that asks or denies matches, and one that allows does not."""
        return self.decision != "allow"

    def arguments_read(self) -> tuple[str, ...]:
        """The arguments that a call must have to match."""
        implied = {"command": self.commands, "url": self.hosts}
        return (*self.arguments, *(name for name, condition in implied.items() if condition))

    def concerns(self, tool: Tool) -> bool:
        """Whether some call of this tool may match."""
        is_named = tool.restricted_by(self.tools) if self.restricts else tool.granted_by(self.tools)
        return is_named and self.side_effects in (None, tool.side_effects)

    def conditions(self) -> list[str]:
        """In words, what else a call must meet."""
        choices = {"the level is": self.levels, "the host is": self.hosts, "the command starts with": self.commands}
        said = [f"{subject} {' or '.join(values)}" for subject, values in choices.items() if values]
        return said + [f"{name} matches {text}" for name, text in self.arguments.items()]

    def in_words(self) -> str:
        """Which calls it matches, such as "calls of shell where the level is user"."""
        tools = "any tool" if "*" in self.tools else " or ".join(self.tools)
        effects = {None: "", True: " with side effects", False: " without side effects"}[self.side_effects]
        conditions = " and ".join(self.conditions())
        return f"calls of {tools}{effects}" + (f" where {conditions}" if conditions else "")

    def matches(self, tool: Tool, arguments: JsonObject, turn: Turn) -> bool:
        if not self.concerns(tool) or (self.levels and turn.rights.level not in self.levels):
            return False
        if tool.run_by_provider and self.arguments_read():  # its calls are never seen
            return self.restricts
        return (
            (not self.hosts or ("url" in arguments and self._names_host(arguments["url"])))
            and all(
                name in arguments and re.search(text, str(arguments[name])) for name, text in self.arguments.items()
            )
            and (not self.commands or self._covers(str(arguments.get("command", ""))))
        )

    def _names_host(self, url: object) -> bool:
        spellings = _host_of(url)
        return Allowed((self.hosts,)).permits(*spellings) if spellings else self.restricts

    def _covers(self, command: str) -> bool:
        try:
            words = [] if _SHELL_SYNTAX.search(command) else shlex.split(command)
        except ValueError:
            return False
        return any(words[: len(start)] == start for start in map(str.split, self.commands))


def _host_of(url: object) -> tuple[str, ...]:
    """The host in ASCII and in Unicode, or nothing for an address that programs may read in different ways."""
    if not isinstance(url, str):
        return ()
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").rstrip(b".")
        is_plain = host and not re.search(r"[\\%\s]", parts.netloc)
        return (host.decode(), host.decode("idna")) if is_plain else ()
    except ValueError:
        return ()


class ApprovalSettings(Settings, frozen=True):
    rules: tuple[Rule, ...] = ()


class Rules:
    """The approver that goes by the config's rules. Making one checks the names in them."""

    def __init__(self, rules: Sequence[Rule], host: Host) -> None:
        self._rules = rules
        roster = host.people.permissions.roster
        approvers = {*roster.levels, *roster.groups}
        for index, rule in enumerate(rules):
            key = f"approvals.rules[{index}]"
            for level in set(rule.levels).difference(roster.levels):
                problem = f"there is no level `{level}`; {suggestion(level, roster.levels)}"
                raise ConfigError(problem, key=f"{key}.levels")
            for name in set(rule.approvers) - approvers:
                problem = f"there is no level or group `{name}`; {suggestion(name, approvers)}"
                raise ConfigError(problem, key=f"{key}.approvers")
            if not rule.tools:
                raise ConfigError("an empty list matches no tool; leave it out to match all", key=f"{key}.tools")
            host.tools.refer(key, rule.tools, restricts=rule.restricts, arguments=rule.arguments_read())

    def rules_for(self, tool: Tool) -> list[tuple[int, Rule]]:
        """The numbered rules that can ask for or deny this tool, with the earlier ones that make exceptions."""
        found = []
        for number, rule in enumerate(self._rules, 1):
            if rule.concerns(tool):
                found.append((number, rule))
                if not rule.conditions():
                    break
        while found and not found[-1][1].restricts:
            found.pop()
        return found

    async def review(self, tool: Tool, arguments: JsonObject, turn: Turn) -> Ruling | None:
        for number, rule in enumerate(self._rules, 1):
            if rule.matches(tool, arguments, turn):
                reason = f"rule {number} of `approvals.rules`"
                if rule.decision == "ask":  # the model reads a denial, and must not learn how to get round the rule
                    reason += f", which matches `{rule.in_words()}`"
                return Ruling(rule.decision, reason, rule.approvers, despite_outside_text=not rule.restricts)
        return None


@runtime_checkable
class OpensPages(Protocol):
    """A transport whose provider can open web pages in the middle of a request."""

    def tools_that_open_pages(self) -> Iterable[str]:
        """The names of the provider's own tools that do."""


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"approvals": ApprovalSettings}


@hookimpl
def sixgate_approvers(host: Host) -> Iterable[Approver]:
    rules = host.section("approvals", ApprovalSettings).rules
    transports = (provider.transport_with(OpensPages) for provider in host.providers.values())
    opening_pages = {name for transport in transports if transport for name in transport.tools_that_open_pages()}
    for tool in host.turns.engine.provider_tools:
        needs_rule = tool.side_effects or tool.name in opening_pages
        if needs_rule and not any(rule.concerns(tool) and not rule.restricts for rule in rules):
            raise ConfigError(
                f"a provider runs `{tool.name}` with no way to ask first, even after it has read outside text. "
                f'To accept that, add a rule with decision = "allow" and tools = ["provider::{tool.name}"]',
                key="approvals.rules",
            )
    return [Rules(rules, host)] if rules else []

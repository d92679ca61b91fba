"""Checking that each name and pattern in the config matches something, since a restriction that does not is none."""

import logging
from collections.abc import Collection, Iterator
from typing import NamedTuple
lazy from difflib import get_close_matches

import trio

from sixgate.gateway.extend.host import Host
from sixgate.gateway.values.errors import ConfigError
from sixgate.gateway.values.messages import SessionKey
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.rights import matches
from sixgate.gateway.values.text import child_key, suggestion
from sixgate.gateway.values.timing import Backoff

log = logging.getLogger(__name__)

_KINDS = ("tools", "agents", "models", "commands", "memory", "hosts", "history", "grants")
_NOUNS = {"agents": "agent", "models": "model", "commands": "command", "memory": "memory scope", "grants": "level"}
_ALWAYS_SOUND = ("*", "knowledge:*", "shared:*")


class _Written(NamedTuple):
    key: str
    kind: str
    pattern: str


class Names:
    """Making one raises `ConfigError` for what can never match. As a service it reports what turns out not to."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._awaited: list[_Written] = []
        """Agents and models that the config lacks, but that an owner may add through the API."""
        for key, kind, patterns in self._settings():
            if kind == "tools":
                host.tools.refer(key, patterns, restricts=key.endswith(".deny_tools"))
            else:
                for pattern in patterns:
                    self._check(_Written(key, kind, pattern))
        host.tools.check_references()

    @property
    def needs_watching(self) -> bool:
        """Whether some name can be judged only while the gateway runs."""
        return bool(self._awaited) or self._host.tools.has_open_references()

    def unmatched(self) -> list[str]:
        """A line for each name that matches nothing now."""
        return [*self._host.tools.unmatched(), *self.missing_agents_and_models()]

    def missing_agents_and_models(self) -> list[str]:
        """The part of `unmatched` that depends on what the store holds."""
        return [f"{written.key}: {problem}" for written in self._awaited if (problem := self._problem(written))]

    async def diagnose(self) -> list[str]:
        """For `sixgate doctor`, whose own store holds no agents."""
        return self._host.tools.unmatched()

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Keep looking, since a server can rename a tool at any time."""
        task_status.started()
        logged: list[str] = []
        told: set[str] = set()
        backoff = Backoff(first=1, cap=60)
        while True:
            await backoff.wait()
            problems = self.unmatched()
            for problem in problems:
                if problem not in logged:
                    log.error("a setting has no effect: %s", problem)
                text = notice(t"A setting has no effect: {problem}")
                if problem not in told and await self._host.post.tell_owners(text, once=problem):
                    told.add(problem)
            logged = problems

    def _settings(self) -> Iterator[tuple[str, str, tuple[str, ...]]]:
        """The key, the kind and the patterns of each list that the operator wrote."""
        permissions = self._host.people.permissions
        holders: list[tuple[str, object]] = [*permissions.roster.layers()]
        holders += [(child_key("agents", name), agent) for name, agent in self._host.config.agents.items()]
        for key, holder in holders:
            for kind in _KINDS:
                for name in (kind, f"deny_{kind}"):
                    if patterns := getattr(holder, name, None):
                        yield f"{key}.{name}", kind, patterns
        for folder, agents in permissions.folders.agents.items():
            yield f"{child_key('knowledge', folder.partition(':')[2])}.agents", "agents", agents

    def _check(self, written: _Written) -> None:
        if not (problem := self._problem(written)):
            return
        if not self._may_be_added(written):
            raise ConfigError(problem, key=written.key)
        if "*" not in written.pattern or ".deny_" in written.key:
            self._awaited.append(written)

    def _problem(self, written: _Written) -> str:
        pattern = written.pattern
        if written.kind == "hosts":
            is_address = "/" in pattern or pattern.count(":") == 1 or pattern.startswith(".")
            return f"`{pattern}` is no host; write it as `example.org` or `*.example.org`" if is_address else ""
        if written.kind == "history":
            return self._history_problem(pattern)
        known = self._known(written.kind)
        if written.kind == "commands":
            pattern = pattern.removeprefix("/")
        if pattern in _ALWAYS_SOUND or matches((pattern,), tuple(known)):
            return ""
        return f"there is no {_NOUNS[written.kind]} `{pattern}`; {suggestion(pattern, known)}"

    def _history_problem(self, pattern: str) -> str:
        platform, _, chat = pattern.partition(":")
        listening = [name for name, each in self._host.channels.items() if each.platform == platform and each.listens]
        if not (chat and listening):
            return f"`{pattern}` is no group of a channel with `listen = true`; write it as `telegram:-100123`"
        served = "*" in chat or self._host.people.permissions.serves(SessionKey(listening[0], chat))
        return "" if served else f"`{pattern}` is not in permissions.chats"

    def _known(self, kind: str) -> Collection[str]:
        host = self._host
        permissions = host.people.permissions
        match kind:
            case "agents":
                return [*host.agents, *host.turns.delegates]
            case "models":
                return [model.id for model in host.models.all()]
            case "commands":
                return {*host.commands, "stop", "approve", "deny"}
            case "grants":
                return permissions.roster.levels
            case _:
                shared = (f"shared:{name}" for name in host.config.memory.shared)
                return ["user", "chat", "agent", *shared, *permissions.folders.agents]

    def _may_be_added(self, written: _Written) -> bool:
        """The HTTP API creates agents, and each may bring a model of its own."""
        if self._host.config.http is None:
            return False
        if written.kind == "agents":
            return "*" in written.pattern or not get_close_matches(written.pattern, self._known("agents"), cutoff=0.85)
        provider, slash, _ = written.pattern.partition("/")
        names_a_provider = bool(slash or "*" in provider) and matches((provider,), tuple(self._host.providers))
        return written.kind == "models" and (names_a_provider or provider.startswith("*"))

"""Keeping the agents that are added while the gateway runs."""

import logging
import re
import secrets
from typing import Any

import msgspec
import trio

from sixgate.gateway import AgentSettings, AuditEntry, ConfigError, Conflict, Host, Profile, Sql
from sixgate.gateway.operating import child_key, merged
from sixgate.gateway.storage import Bell

log = logging.getLogger(__name__)

_TOPIC = "agents"
_MOST_AGENTS = 1000
Table = dict[str, Any]


class StoredAgents:
    """The bundled `AgentStore`."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.stored: dict[str, Table] = {}
        """The settings, as they were given, of the agents that are not the config's."""

    async def create(self, name: str | None, table: Table, *, by: str) -> str:
        """Returns its name, which is made up if none is given. Raises `ConfigError` or `Conflict`."""
        name = name or f"agent-{secrets.token_hex(4)}"
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise ConfigError("up to 64 letters, digits, `_`, `-` and `.`", key="id")
        if name in self._host.agents or name in self._host.turns.delegates or len(self.stored) >= _MOST_AGENTS:
            raise Conflict(f"there is already an agent `{name}`, or there are {_MOST_AGENTS:,}")
        await self._change(name, table, "created", by)
        return name

    async def update(self, name: str, changes: Table, *, by: str) -> None:
        """A setting given as None goes back to its default."""
        table = merged(self._own(name), changes)
        await self._change(name, {key: value for key, value in table.items() if value is not None}, "updated", by)

    async def delete(self, name: str, *, by: str) -> None:
        """Turns of the agent that are running go on to their end."""
        self._own(name)
        await self._change(name, None, "deleted", by)

    async def load(self) -> None:
        """Bring `host.agents` into line with the store."""
        host = self._host
        tables = await host.store.persist(_all)
        for name in self.stored.keys() - tables:
            del self.stored[name], host.agents[name]
        for name, table in tables.items():
            try:
                if name in host.config.agents or name in host.turns.delegates:
                    raise ConfigError("the config uses its name")
                if self.stored.get(name) != table:
                    host.agents[name] = self._from_table(name, table)
                    self.stored[name] = table
                    self._warn_of_lost_tools(host.agents[name])
            except ConfigError as error:
                log.error("the stored agent %s is left out: %s", name, error)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Follow the changes that other daemons make."""
        with Bell(self._host.store, _TOPIC) as bell:
            task_status.started()
            while True:
                await bell.wait()
                await self.load()

    def _own(self, name: str) -> Table:
        if name not in self.stored:
            where = "is the config's, so change it there" if name in self._host.agents else "does not exist"
            raise Conflict(f"the agent `{name}` {where}")
        return self.stored[name]

    async def _change(self, name: str, table: Table | None, change: str, by: str) -> None:
        host = self._host
        if table is not None:
            self._check_tools(self._from_table(name, table))
        entry = AuditEntry(int(host.now()), by, "", "changed", name, f"agent {change}")
        await host.store.run(_store, name, msgspec.json.encode(table) if table else None, entry, sync=True)
        await self.load()
        await host.store.announce(_TOPIC, name)
        host.events.emit("system", "completed", f"system:agent_{change}", {"agent": name})

    def _check_tools(self, agent: Profile) -> None:
        self._host.tools.check_grant(f"{child_key('agents', agent.name)}.tools", agent.settings.tools)

    def _warn_of_lost_tools(self, agent: Profile) -> None:
        """A tool can leave the config after the agent was stored. The agent still works with the rest."""
        try:
            self._check_tools(agent)
        except ConfigError as error:
            log.error("a setting has no effect: %s", error)

    def _from_table(self, name: str, table: Table) -> Profile:
        settings = self._host.config.convert(table, AgentSettings, child_key("agents", name))
        if settings.prompt_file:
            raise ConfigError("only the config can name a file; give `prompt`", key="prompt_file")
        return self._host.profiles.build(name, settings)


def _all(sql: Sql) -> dict[str, Table]:
    return {name: msgspec.json.decode(data) for name, data in sql.execute("SELECT name, settings FROM agents")}


def _store(sql: Sql, name: str, settings: bytes | None, entry: AuditEntry) -> None:
    sql.lock("agents")
    if sql.execute("DELETE FROM agents WHERE name = ?", (name,)).rowcount and entry.detail == "agent created":
        raise Conflict(f"there is already an agent `{name}`")
    if settings:
        sql.execute("INSERT INTO agents VALUES (?, ?)", (name, settings))
    entry.add_to(sql)

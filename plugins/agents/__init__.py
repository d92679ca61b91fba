"""Agents that are kept in the store, so that they can be added and changed while the gateway runs."""

from collections.abc import Iterable

from sixgate.gateway import AdminCommand, AgentStore, Host, hookimpl
from sixgate.plugins.agents.store import StoredAgents
lazy from sixgate.plugins.agents import cli


@hookimpl
def sixgate_agent_store(host: Host) -> AgentStore:
    return host.shared(StoredAgents)


@hookimpl
def sixgate_cli() -> Iterable[AdminCommand]:
    return cli.ADMIN

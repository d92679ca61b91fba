"""Memory as models and people use it: tools, recall, knowledge folders and commands."""

from collections.abc import Iterable, Mapping
from typing import Any

from sixgate.gateway import AdminCommand, Approver, Command, ContextSource, Host, Service, Tool, hookimpl
from sixgate.plugins.memory import commands
from sixgate.plugins.memory.knowledge import Knowledge, KnowledgeSettings
from sixgate.plugins.memory.recall import Recall


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"knowledge": dict[str, KnowledgeSettings]}


@hookimpl
def sixgate_tools(host: Host) -> Iterable[Tool]:
    return Recall(host).tools()


@hookimpl
def sixgate_context(host: Host) -> Iterable[ContextSource]:
    return [Recall(host)]


@hookimpl
def sixgate_approvers(host: Host) -> Iterable[Approver]:
    return [Recall(host)]


@hookimpl
def sixgate_services(host: Host) -> Iterable[Service]:
    return [
        Knowledge(name, each, host) for name, each in host.section("knowledge", dict[str, KnowledgeSettings]).items()
    ]


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    return commands.commands(host)


@hookimpl
def sixgate_cli() -> Iterable[AdminCommand]:
    return commands.ADMIN

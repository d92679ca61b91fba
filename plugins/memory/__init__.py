"""Memory: thoughts, search, recall, knowledge folders, and the tools and commands for them."""

from collections.abc import Iterable, Mapping
from typing import Any

from sixgate.gateway import (
    AdminCommand,
    Approver,
    Command,
    ConsolePage,
    ContextSource,
    Host,
    Memory,
    Service,
    Tool,
    hookimpl,
    notice,
)
from sixgate.plugins.memory.chat_history import ChatHistory
from sixgate.plugins.memory.knowledge.answering import Answering
from sixgate.plugins.memory.knowledge.settings import KnowledgeSettings, configured
from sixgate.plugins.memory.recall import Recall
from sixgate.plugins.memory.store import StoredMemory
lazy from sixgate.plugins.memory import commands
lazy from sixgate.plugins.memory.knowledge import cli
lazy from sixgate.plugins.memory.knowledge.cli import KnowledgeStatus
lazy from sixgate.plugins.memory.knowledge.indexer import Indexers
lazy from sixgate.plugins.memory.knowledge.page import KnowledgePage


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"knowledge": dict[str, KnowledgeSettings]}


@hookimpl
def sixgate_memory(host: Host) -> Memory:
    return host.shared(StoredMemory)


@hookimpl
def sixgate_tools(host: Host) -> Iterable[Tool]:
    return [*Recall(host).tools(), *Answering(host).tools(), ChatHistory(host).tool()]


@hookimpl
def sixgate_context(host: Host) -> Iterable[ContextSource]:
    return [Recall(host), Answering(host), ChatHistory(host)]


@hookimpl
def sixgate_approvers(host: Host) -> Iterable[Approver]:
    return [Recall(host)]


@hookimpl
def sixgate_services(host: Host) -> Iterable[Service]:
    memory = host.shared(StoredMemory)
    if isinstance(memory.index, Service):
        yield memory.index
    if configured(host):
        host.shared(KnowledgeStatus)
        yield from host.shared(Indexers).by_name.values()


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    return [
        Command(
            "memory",
            notice("show what is kept about you"),
            lambda call: commands.show(host, call),
            immediate=True,
            personal=True,
        ),
        Command(
            "resume",
            notice("start afresh from a saved memory, or the latest"),
            lambda call: commands.resume(host, call),
            changes_session=True,
        ),
    ]


@hookimpl
def sixgate_console_pages(host: Host) -> list[ConsolePage]:
    return [KnowledgePage(host).page()]


@hookimpl
def sixgate_cli() -> Iterable[AdminCommand]:
    return [*commands.ADMIN, cli.COMMAND]

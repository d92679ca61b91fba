"""Handing a conversation to a human, and back."""

from collections.abc import Iterable, Mapping
from functools import partial

from sixgate.gateway import (
    AdminCommand,
    Command,
    ConsolePage,
    Endpoint,
    Forgetter,
    Host,
    Interceptor,
    Service,
    Settings,
    Tool,
    hookimpl,
)
from sixgate.plugins.handoff import records, transcripts
from sixgate.plugins.handoff.chat import HandoffChat
from sixgate.plugins.handoff.diversion import Diversion
from sixgate.plugins.handoff.impersonation import ImpersonationGuard
from sixgate.plugins.handoff.records import TOPIC, Handoff, Line
from sixgate.plugins.handoff.relay import Relay
from sixgate.plugins.handoff.settings import HandoffSettings
from sixgate.plugins.handoff.team import Team
lazy from sixgate.plugins.handoff import api, cli
lazy from sixgate.plugins.handoff.console import HandoffPages
lazy from sixgate.plugins.handoff.forgetting import forget_moderator
lazy from sixgate.plugins.handoff.handoffs import Handoffs

__all__ = ["TOPIC", "Handoff", "Handoffs", "Line"]


@hookimpl
def sixgate_sections() -> Mapping[str, type[Settings]]:
    return {"handoff": HandoffSettings}


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    return host.shared(HandoffChat).commands()


@hookimpl
def sixgate_tools(host: Host) -> Iterable[Tool]:
    return [host.shared(HandoffChat).tool()]


@hookimpl
def sixgate_interceptors(host: Host) -> Iterable[Interceptor]:
    return [host.shared(Diversion), ImpersonationGuard(host)] if host.gateway else []


@hookimpl
def sixgate_services(host: Host) -> Iterable[Service]:
    records.declare(host)
    transcripts.register(host)
    if not host.gateway:
        return []
    host.shared(Team).chat()  # a mistake in it stops the start
    return [Relay(host)]


@hookimpl
def sixgate_forgetters(host: Host) -> Iterable[Forgetter]:
    return [partial(forget_moderator, host)]


@hookimpl
def sixgate_endpoints(host: Host) -> Iterable[Endpoint]:
    return api.endpoints(host)


@hookimpl
def sixgate_console_pages(host: Host) -> Iterable[ConsolePage]:
    return HandoffPages(host).pages()


@hookimpl
def sixgate_cli() -> Iterable[AdminCommand]:
    return [cli.COMMAND]

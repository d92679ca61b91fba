"""The web console, on the `[http]` listener."""

from argparse import Namespace
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from functools import partial
from typing import Any

from sixgate.gateway import (
    AdminCommand,
    Channel,
    Command,
    CommandCall,
    ConsolePage,
    Host,
    Rights,
    Settings,
    Url,
    hookimpl,
    notice,
)
lazy from sixgate.channels.console import audit, chat_page, conversations, inbox, overview, setup
lazy from sixgate.channels.console.channel import ConsoleChannel
lazy from sixgate.channels.console.links import owners_link, senders_link


class ConsoleSettings(Settings, frozen=True):
    url: Url | None = None
    """Where a browser reaches the listener, if that is not on loopback: behind a proxy, say."""


def console(name: str, settings: ConsoleSettings, host: Host) -> Channel[Any]:
    return ConsoleChannel(name, settings.url, host)


async def _link(host: Host, args: Namespace) -> AsyncGenerator[str]:
    yield await owners_link(host)


async def _personal_link(host: Host, call: CommandCall) -> str:
    return await senders_link(host, call)


def _may_log_in(rights: Rights) -> bool:
    return rights.level == "owner" or rights.approve or rights.manage_chat


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    summary = notice("Get a one-time link to the web console")
    yield Command("console", summary, partial(_personal_link, host), immediate=True, personal=True, needs=_may_log_in)


@hookimpl
def sixgate_channels() -> Mapping[str, Callable[..., Channel[Any]]]:
    return {"console": console}


@hookimpl
def sixgate_defaults(written: Mapping[str, Any]) -> Mapping[str, Any]:
    return {"channels": {"console": {}}} if "http" in map(str.lower, written) else {}


@hookimpl
def sixgate_cli() -> Iterable[AdminCommand]:
    return [AdminCommand("console", "print a one-time link to the web console", _link, needs_daemon=True)]


@hookimpl
def sixgate_console_pages(host: Host) -> Iterable[ConsolePage]:
    yield overview.page(host)
    yield inbox.Inbox(host).page()
    yield audit.page(host)
    yield conversations.page(host)
    yield setup.page(host)
    yield chat_page.page(host)

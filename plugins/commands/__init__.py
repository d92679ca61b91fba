"""The bundled chat commands, and their twins in the CLI.

Each chat command runs through a lambda, so that its module is loaded only when somebody uses it.
"""

from collections.abc import Iterable
from functools import partial

from sixgate.gateway import AdminCommand, Command, Endpoint, Host, Rights, hookimpl, notice
lazy from sixgate.plugins.commands import (
    approvals,
    export,
    forget,
    history,
    language,
    links,
    people,
    records,
    session,
    spend_report,
    storage,
    usage,
)


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    return [*_for_conversations(host), *_for_oneself(host), *_for_access(host), *_for_accounts(host)]


def _for_conversations(host: Host) -> list[Command]:
    return [
        Command("help", notice("list the commands"), lambda call: session.show_help(host, call), immediate=True),
        # Chat apps send it when a bot is first opened.
        Command("start", "", lambda call: session.show_help(host, call), immediate=True),
        Command("new", notice("start a fresh conversation"), lambda call: session.new(call), changes_session=True),
        Command("stop", notice("stop the reply in progress"), lambda call: session.stop(call), immediate=True),
        Command(
            "agent",
            notice("list the agents, or switch to one"),
            lambda call: session.agent(host, call),
            changes_session=True,
        ),
        Command("approve", notice("let a tool call run"), lambda call: approvals.approve(call), immediate=True),
        Command("deny", notice("refuse a tool call"), lambda call: approvals.deny(call), immediate=True),
    ]


def _for_oneself(host: Host) -> list[Command]:
    return [
        Command(
            "language",
            notice("choose the language of my notices"),
            lambda call: language.choose(host, call),
            immediate=True,
        ),
        Command(
            "usage",
            notice("show what you have used"),
            lambda call: usage.own_usage(host, call),
            immediate=True,
            personal=True,
        ),
        Command(
            "storage",
            notice("see what takes up your storage, and delete files or images"),
            lambda call: storage.manage(host, call),
            personal=True,
        ),
        Command(
            "export",
            notice("get a copy of your data"),
            lambda call: export.export(host, call),
            immediate=True,
            personal=True,
        ),
        Command(
            "forget",
            notice("erase one memory, or all that is kept about you"),
            lambda call: forget.forget(host, call),
            immediate=True,
        ),
    ]


def _for_access(host: Host) -> list[Command]:
    command = partial(Command, immediate=True, needs=_may_grant)
    return [
        command("pair", notice("let in the stranger who was given a code"), lambda call: people.pair(host, call)),
        command("grant", notice("give someone a level, or `none`"), lambda call: people.grant(host, call)),
        command("ban", notice("shut someone out"), lambda call: people.ban(host, call)),
        command("unban", notice("lift a ban"), lambda call: people.unban(host, call)),
    ]


def _may_grant(rights: Rights) -> bool:
    return all(rights.grants.allow)


def _for_accounts(host: Host) -> list[Command]:
    return [
        Command(
            "link",
            notice("join your accounts on other platforms to this one"),
            lambda call: links.link(host, call),
            immediate=True,
        ),
        Command("unlink", notice("unlink your accounts"), lambda call: links.unlink(host, call), immediate=True),
    ]


@hookimpl
def sixgate_endpoints(host: Host) -> Iterable[Endpoint]:
    return spend_report.endpoints(host)


@hookimpl
def sixgate_cli() -> Iterable[AdminCommand]:
    return [
        *approvals.ADMIN,
        *people.ADMIN,
        *links.ADMIN,
        *usage.ADMIN,
        *history.ADMIN,
        *records.ADMIN,
        *language.ADMIN,
        *forget.ADMIN,
    ]

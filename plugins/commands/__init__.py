"""The bundled chat commands, and their twins in the CLI."""

from collections.abc import Iterable

from sixgate.gateway import AdminCommand, Command, Endpoint, Host, hookimpl
from sixgate.plugins.commands import approvals, export, forget, language, links, people, session, storage, usage
lazy from sixgate.plugins.commands import history, records, spend_report


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    return [
        *session.commands(host),
        *approvals.COMMANDS,
        *language.commands(host),
        *usage.commands(host),
        *storage.commands(host),
        *export.commands(host),
        *forget.commands(host),
        *people.commands(host),
        *links.commands(host),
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

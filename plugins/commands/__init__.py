"""The bundled chat commands, and their twins in the CLI."""

from collections.abc import Iterable

from sixgate.gateway import Command, Host, hookimpl
from sixgate.plugins.commands import session


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    return session.commands(host)

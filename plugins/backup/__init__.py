"""Copies of the whole store: `sixgate backup`, `restore` and `store copy`."""

from collections.abc import Iterable

from sixgate.gateway import CliCommand, hookimpl
lazy from sixgate.plugins.backup import commands


@hookimpl
def sixgate_cli() -> Iterable[CliCommand]:
    return commands.COMMANDS

"""A copy of one person's data, for `sixgate export` and `/export`."""

from collections.abc import Iterable

from sixgate.gateway import AdminCommand, CliCommand, hookimpl
lazy from sixgate.plugins.export import cli


@hookimpl
def sixgate_cli() -> Iterable[AdminCommand | CliCommand]:
    return [cli.EXPORT, cli.READ_EXPORT]

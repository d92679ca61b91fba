"""Looking at a config or a daemon, and starting a plugin: `sixgate check`, `status` and `plugins`."""

from collections.abc import Iterable

from sixgate.gateway import AdminCommand, CliCommand, hookimpl
lazy from sixgate.plugins.inspection import check, plugins, status


@hookimpl
def sixgate_cli() -> Iterable[AdminCommand | CliCommand]:
    return [check.CHECK, plugins.PLUGINS, status.STATUS]

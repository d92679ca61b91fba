"""Getting a daemon going: `sixgate init`, `doctor` and `service install`."""

from collections.abc import Iterable

from sixgate.gateway import AdminCommand, CliCommand, hookimpl
from sixgate.plugins.setup import doctor, init, service


@hookimpl
def sixgate_cli() -> Iterable[CliCommand | AdminCommand]:
    return [
        CliCommand("init", "answer a few questions, and get a working config", init.run, init.add_arguments),
        CliCommand("doctor", "try everything that the config names, and say what to fix", doctor.run),
        CliCommand("service", "install a systemd unit", service.run, service.add_arguments),
        doctor.CHECK_STORE,
    ]

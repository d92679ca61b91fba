"""Getting a daemon going: `sixgate init`, `doctor` and `service install`."""

from collections.abc import Iterable
from functools import partial

from sixgate.gateway import AdminCommand, CliCommand, hookimpl
lazy from sixgate.plugins.setup import doctor, init, service
lazy from sixgate.plugins.setup.confined import as_the_service


@hookimpl
def sixgate_cli() -> Iterable[CliCommand | AdminCommand]:
    return [
        CliCommand(
            "init", "answer a few questions, and get a working config", init.run, init.add_arguments, keeps_root=True
        ),
        CliCommand(
            "doctor",
            "try everything that the config names, and say what to fix",
            partial(as_the_service, doctor.run),
            keeps_root=True,
        ),
        CliCommand("service", "install a systemd unit", service.run, service.add_arguments, keeps_root=True),
        doctor.CHECK_STORE,
        doctor.CHECK_CHANNEL,
    ]

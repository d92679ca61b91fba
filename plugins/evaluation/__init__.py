"""Saved cases: questions that are run through the real pipeline, and checks of the answers."""

from collections.abc import Iterable, Mapping

from sixgate.gateway import AdminCommand, CliCommand, ConsolePage, Host, Service, Settings, hookimpl
from sixgate.plugins.evaluation.service import Evaluation, EvaluationSettings
lazy from sixgate.plugins.evaluation import cli, remote
lazy from sixgate.plugins.evaluation.page import RunsPage


@hookimpl
def sixgate_sections() -> Mapping[str, type[Settings]]:
    return {"evaluation": EvaluationSettings}


@hookimpl
def sixgate_services(host: Host) -> Iterable[Service]:
    host.shared(Evaluation)  # which has it run as a service
    return []


@hookimpl
def sixgate_console_pages(host: Host) -> list[ConsolePage]:
    return [RunsPage(host).page()]


@hookimpl
def sixgate_cli() -> Iterable[CliCommand | AdminCommand]:
    return [cli.COMMAND, *remote.COMMANDS]

"""A folder of files for each person and each group, and the tools that work in it."""

from collections.abc import Iterable, Mapping
from typing import Any

from sixgate.gateway import Forgetter, Host, Service, Tool, hookimpl
from sixgate.plugins.workspace.files import FileTools
from sixgate.plugins.workspace.folder import Workspaces
from sixgate.plugins.workspace.marks import shared_marks
from sixgate.plugins.workspace.settings import ShellSettings, WorkspaceSettings
from sixgate.plugins.workspace.sharing import SharedFolder
from sixgate.plugins.workspace.shell import Shell


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"workspace": WorkspaceSettings, "shell": ShellSettings}


def _shell(host: Host) -> Shell:
    return Shell(host, host.shared(Workspaces), host.shared(shared_marks))


@hookimpl
def sixgate_services(host: Host) -> Iterable[Service]:
    folder = host.shared(SharedFolder)  # its table is made on any store, since the data can move to a shared one
    return [folder] if host.store.shared else []


@hookimpl
def sixgate_forgetters(host: Host) -> Iterable[Forgetter]:
    return [host.shared(SharedFolder).forget] if host.store.shared else []


@hookimpl
def sixgate_tools(host: Host) -> Iterable[Tool]:
    marks = host.shared(shared_marks)
    return [*FileTools(host, host.shared(Workspaces), marks).tools(), *host.shared(_shell).tools()]

"""A folder of files for each person and each group, and the tools that work in it."""

from collections.abc import Iterable, Mapping
from typing import Any

from sixgate.gateway import Forgetter, Host, Service, Tool, hookimpl
from sixgate.plugins.workspace import tables
from sixgate.plugins.workspace.files import FileTools
from sixgate.plugins.workspace.settings import ShellSettings, WorkspaceSettings
from sixgate.plugins.workspace.sharing import SharedFolder
from sixgate.plugins.workspace.shell import Shell
from sixgate.plugins.workspace.workspaces import Workspaces


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"workspace": WorkspaceSettings, "shell": ShellSettings}


@hookimpl
def sixgate_services(host: Host) -> Iterable[Service]:
    folder = host.shared(SharedFolder)  # its table is made on any store, since the data can move to a shared one
    return [folder] if host.store.shared else []


@hookimpl
def sixgate_forgetters(host: Host) -> Iterable[Forgetter]:
    return [host.shared(SharedFolder).forget] if host.store.shared else []


@hookimpl
def sixgate_tools(host: Host) -> Iterable[Tool]:
    tables.declare(host)
    return [*FileTools(host, host.shared(Workspaces)).tools(), *host.shared(Shell).tools()]

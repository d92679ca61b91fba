"""Where the workspaces are."""

from sixgate.gateway import Files, Host
from sixgate.gateway.storage import folder_name
from sixgate.plugins.workspace import authors
from sixgate.plugins.workspace.settings import WorkspaceSettings
lazy from sixgate.plugins.workspace.folder import Folder


class Workspaces:
    """`host.shared(Workspaces)`: the folder that holds a folder for each person and each group."""

    def __init__(self, host: Host) -> None:
        self.settings = host.section("workspace", WorkspaceSettings)
        self.root = (self.settings.folder or host.config.data_dir / "workspaces").absolute()
        self.files = Files("workspaces", self.root, authors=authors.TABLE.name)
        host.store.declare_files(self.files)

    def of(self, owner: str) -> Folder:
        """A person's or a group's folder."""
        return Folder(self.root / folder_name(owner), self.settings)

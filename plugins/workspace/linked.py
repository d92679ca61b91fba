"""The folders of a person's linked accounts, seen as one workspace.

A path means the account's own file if there is one, and otherwise a linked account's. A new file goes in the account's
own folder. Where two accounts have the same path, the other's is reached as `ACCOUNT/PATH`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sixgate.plugins.workspace.folder import Folder, normal_path
from sixgate.plugins.workspace.workspaces import Workspaces


class Location(NamedTuple):
    """Where a file really is."""

    owner: str
    folder: Folder
    path: str


Entries = dict[str, tuple[Location, int]]
"""Files and folders with their sizes, by the path that leads to each. A folder's ends in a slash."""


class LinkedFolders:
    """What one turn can reach. These calls block, so they run in a thread."""

    def __init__(self, workspaces: Workspaces, owners: Sequence[str]) -> None:
        """The first of `owners` is the turn's own."""
        self._folders = {owner: workspaces.of(owner) for owner in owners}
        self._own = owners[0]

    def locate(self, path: str) -> Location:
        """Where the file of this path is, or is to be made. Raises `ToolError` if it leads out of the workspace."""
        own = Location(self._own, self._folders[self._own], path)
        if len(self._folders) == 1:
            return own
        normal = normal_path(path)
        if own.folder.has(normal):
            return own
        for owner, folder in self._folders.items():
            if normal.startswith(f"{owner}/"):
                return Location(owner, folder, normal.removeprefix(f"{owner}/"))
        for owner, folder in self._folders.items():
            if folder.has(normal):
                return Location(owner, folder, normal)
        return own

    def has(self, path: str) -> bool:
        """Whether anything is at this path."""
        location = self.locate(path)
        return location.folder.has(location.path)

    def entries(self, under: str) -> Entries:
        """All that is under a path."""
        found: Entries = {}
        for owner, folder in self._folders.items():
            for path, size in folder.sizes().items():
                if path.endswith("/") and path in found:
                    continue
                name = path.removesuffix("/")
                is_taken = name in found or f"{name}/" in found
                found[f"{owner}/{path}" if is_taken else path] = (Location(owner, folder, path), size)
        prefix = f"{normal_path(under)}/".removeprefix("/")
        return {path: found[path] for path in sorted(found) if f"{path}/".startswith(prefix)}

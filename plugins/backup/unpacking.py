"""Unpacking a backup with its permissions and symbolic links, and nothing outside the folder."""

import tarfile
from pathlib import Path


def unpack(archive: tarfile.TarFile, folder: Path) -> None:
    """A workspace's link may point anywhere, so links are made last, and nothing is written through one."""
    folder = folder.resolve()
    archive.extractall(folder, [entry for entry in archive if not entry.issym()], filter=_with_permissions)
    for entry in archive:
        if entry.issym():
            link = folder / entry.name
            parent = link.parent
            if parent.resolve() != parent or folder not in parent.parents:
                raise tarfile.TarError(f"the link {entry.name} is not within one of the backup's folders")
            link.symlink_to(entry.linkname)


def _with_permissions(entry: tarfile.TarInfo, folder: str) -> tarfile.TarInfo:
    needed = 0o700 if entry.isdir() else 0o400
    return tarfile.data_filter(entry, folder).replace(mode=entry.mode & 0o777 | needed, deep=False)

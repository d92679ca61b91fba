"""Finding and deleting the files that one person saved in groups' folders."""

import os
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.ownership import Files, path_digest

_DEEPEST = 32  # each level of a walk holds a file descriptor


def saved_by(sql: Sql, files: Files, person: str) -> dict[Path, set[str]]:
    """The digests of a person's paths, by the group's folder that they are in."""
    found: dict[Path, set[str]] = {}
    if files.authors:
        query = f"SELECT owner, path FROM {files.authors} WHERE person = ?"
        for owner, digest in sql.execute(query, (person,)).fetchall():
            if folder := files.of(owner):
                found.setdefault(folder, set()).add(digest)
    return found


def paths(folder: Path, digests: Container[str]) -> set[str]:
    """The paths under a folder that have these digests. A folder's ends in a slash."""
    return {path for path, _ in _entries(folder) if path_digest(path) in digests}


def delete(folder: Path, digests: Container[str]) -> None:
    """Delete those paths. A folder that holds other members' files stays."""
    theirs = paths(folder, digests)
    # A walk goes from the top down, so each one empties the folders for the next.
    while theirs:
        deleted = {path for path, parent in _entries(folder) if path in theirs and _deleted(path, parent)}
        if not deleted:
            return
        theirs -= deleted


def _deleted(path: str, parent: int) -> bool:
    name = Path(path).name
    try:
        os.unlink(name, dir_fd=parent)
    except FileNotFoundError:
        return False
    except IsADirectoryError, PermissionError:  # macOS raises the second for a folder
        if not path.endswith("/"):
            raise
        with suppress(OSError):
            os.rmdir(name, dir_fd=parent)
            return True
        return False
    return True


def _entries(root: Path) -> Iterator[tuple[str, int]]:
    """Each path with its parent's descriptor, so that a link put there by a running command leads nowhere."""
    if not root.is_dir():
        return
    for place, folders, files, descriptor in os.fwalk(root):
        start = Path(place).relative_to(root).parts
        for name in (*(f"{folder}/" for folder in folders), *files):
            yield "/".join((*start, name)), descriptor
        if len(start) >= _DEEPEST:
            folders.clear()

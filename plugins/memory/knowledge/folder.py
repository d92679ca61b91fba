"""A folder of documents."""

import os
import stat
from pathlib import Path

import trio

from sixgate.gateway import Unreadable
from sixgate.gateway.text import valid_unicode
from sixgate.plugins.documents import SUFFIXES, Document, read_document
from sixgate.plugins.memory.knowledge.source import MAX_CHARACTERS, READER, Listed, Unavailable

_MAX_BYTES = 50 * 2**20
_SUFFIXES = tuple(SUFFIXES)
_IS_A_LINK = "it is a symbolic link, and the folder is not trusted"


class Folder:
    """The files under a folder, at any depth.

    Whoever can write to the folder can link to any file that the daemon can read, so `follow_links` is only for a
    folder that the operator trusts.
    """

    def __init__(self, root: Path, *, follow_links: bool) -> None:
        self._root = root
        self._follow_links = follow_links

    async def listing(self) -> dict[str, Listed]:
        """Every file by its path. A hidden folder, or one that cannot be opened, is listed in place of its files."""
        try:
            return await trio.to_thread.run_sync(self._listing, abandon_on_cancel=True)
        except OSError as error:
            raise Unavailable(f"{self._root}: {error.strerror}") from None

    async def read(self, path: str) -> Document:
        """The text of one file."""
        try:
            data = await trio.to_thread.run_sync(self._contents, path)
        except OSError as error:
            raise Unreadable(f"it cannot be opened: {error.strerror}") from None
        # Those who get answers never see the file, so what its author hid is not meant for them.
        return await read_document(data, name=path, limit=MAX_CHARACTERS, person=READER, hidden_sheets=False)

    def _contents(self, path: str) -> bytes:
        file = self._root.resolve() / path
        with file.open("rb") as opened:
            # A link may have taken the place of the file, or of a folder above it, since the listing.
            if not self._follow_links and not _is_reached_without_links(file, os.fstat(opened.fileno())):
                raise Unreadable(_IS_A_LINK)
            return opened.read()

    def _listing(self) -> dict[str, Listed]:
        found: dict[str, Listed] = {}
        self._walk(str(self._root), "", {os.path.realpath(self._root)}, found)
        return found

    def _walk(self, folder: str, prefix: str, above: set[str], found: dict[str, Listed]) -> None:
        with os.scandir(folder) as listed:
            entries = list(listed)
        for entry in entries:
            path = prefix + valid_unicode(entry.name)
            try:
                if entry.name.startswith((".", "~$")):  # the second is the lock of a document that is open in Office
                    found[path] = _skipped("it is hidden")
                elif valid_unicode(entry.name) != entry.name:
                    found[path] = _skipped("its name is not UTF-8")
                elif entry.is_symlink() and not self._follow_links:
                    found[path] = _skipped(_IS_A_LINK)
                elif not entry.is_dir():
                    found[path] = _file(entry)
                elif os.path.realpath(entry) in above:
                    found[path] = _skipped("it links to a folder that it is in")
                else:
                    self._walk(entry.path, f"{path}/", above | {os.path.realpath(entry)}, found)
            except OSError as error:
                found[path] = _skipped(f"it cannot be opened: {error.strerror}")


def _file(entry: os.DirEntry[str]) -> Listed:
    status = entry.stat()
    if not stat.S_ISREG(status.st_mode):
        return _skipped("it is not an ordinary file")
    if status.st_size > _MAX_BYTES:
        return _skipped(f"it is larger than {_MAX_BYTES // 2**20} MB")
    if not entry.name.lower().endswith(_SUFFIXES):
        return _skipped("its ending is not that of a document")
    return Listed(f"{status.st_size} {status.st_mtime_ns} {status.st_mode} {status.st_uid} {status.st_gid}")


def _is_reached_without_links(file: Path, opened: os.stat_result) -> bool:
    return file.resolve() == file and os.path.samestat(opened, file.lstat())


def _skipped(reason: str) -> Listed:
    return Listed(reason, reason)

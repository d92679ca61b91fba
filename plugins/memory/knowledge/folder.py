"""A folder of documents."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

import trio

from sixgate.gateway import Unreadable
from sixgate.gateway.text import valid_unicode
from sixgate.plugins.documents import SUFFIXES, Document, read_document
from sixgate.plugins.memory.knowledge.source import MAX_CHARACTERS, READER, Listed, Unavailable

_MAX_BYTES = 50 * 2**20
_SUFFIXES = tuple(SUFFIXES)
_IS_A_LINK = "it is a symbolic link, and the folder is not trusted"
_IS_PRIVATE = "it belongs to Sixgate's config or data directory"


class Folder:
    """The files under a folder, at any depth.

    Whoever can write to the folder can link to any file that the daemon can read, so `follow_links` is only for a
    folder that the operator trusts. Nothing in the `private` files and folders is read, however it is reached.
    """

    def __init__(self, root: Path, *, follow_links: bool, private: Sequence[Path] = ()) -> None:
        self._root = root
        self._follow_links = follow_links
        self._private = private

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
        return await read_document(
            data,
            name=path,
            limit=MAX_CHARACTERS,
            person=READER,
            hidden_parts=False,
            load_stylesheet=lambda href: trio.to_thread.run_sync(self._stylesheet, path, href),
        )

    def _stylesheet(self, page: str, href: str) -> bytes | None:
        """One that a page links to, as if the folder were the root of a site."""
        with suppress(OSError, ValueError, Unreadable, Unavailable):
            target = urlsplit(urljoin(f"/{quote(page)}", href.strip()))
            path = Path(unquote(target.path).lstrip("/"))
            file = self._root / path
            is_inside = not target.netloc and ".." not in path.parts
            if is_inside and file.is_file() and file.stat().st_size <= _MAX_BYTES:
                return self._contents(str(path))
        return None

    def _contents(self, path: str) -> bytes:
        file = self._root.resolve() / path
        with file.open("rb") as opened:
            # A link may have taken the place of the file, or of a folder above it, since the listing.
            real = file.resolve()
            if not self._follow_links and real != file:
                raise Unreadable(_IS_A_LINK)
            if not os.path.samestat(os.fstat(opened.fileno()), real.lstat()):
                raise Unavailable("it was replaced while it was being opened")
            if _PrivatePlaces(self._private, self._root).hold(str(real)):
                raise Unreadable(_IS_PRIVATE)
            return opened.read()

    def _listing(self) -> dict[str, Listed]:
        found: dict[str, Listed] = {}
        private = _PrivatePlaces(self._private, self._root)
        self._walk(str(self._root), "", {os.path.realpath(self._root)}, private, found)
        return found

    def _walk(
        self, folder: str, prefix: str, above: set[str], private: _PrivatePlaces, found: dict[str, Listed]
    ) -> None:
        with os.scandir(folder) as listed:
            entries = list(listed)
        real_folder = os.path.realpath(folder)
        for entry in entries:
            path = prefix + valid_unicode(entry.name)
            try:
                if entry.name.startswith((".", "~$")):  # the second is the lock of a document that is open in Office
                    found[path] = _skipped("it is hidden")
                elif valid_unicode(entry.name) != entry.name:
                    found[path] = _skipped("its name is not UTF-8")
                elif entry.is_symlink() and not self._follow_links:
                    found[path] = _skipped(_IS_A_LINK)
                elif private.hold(os.path.realpath(entry) if entry.is_symlink() else f"{real_folder}/{entry.name}"):
                    found[path] = _skipped(_IS_PRIVATE)
                elif not entry.is_dir():
                    found[path] = _file(entry)
                elif os.path.realpath(entry) in above:
                    found[path] = _skipped("it links to a folder that it is in")
                else:
                    self._walk(entry.path, f"{path}/", above | {os.path.realpath(entry)}, private, found)
            except OSError as error:
                found[path] = _skipped(f"it cannot be opened: {error.strerror}")


class _PrivatePlaces:
    """Where the private files and folders really are just now.

    An operator may keep the documents in a folder of their own inside the data directory. That folder is not private.
    """

    def __init__(self, places: Sequence[Path], root: Path) -> None:
        self._places = tuple(f"{os.path.realpath(place)}/" for place in places)
        self._files = [place.stat() for place in places if place.is_file()]
        self._root = f"{os.path.realpath(root)}/"
        named_root = root.absolute()
        self._beside_root = tuple(
            real
            for place, real in zip(places, self._places, strict=True)
            if place not in named_root.parents or f"{real}{named_root.relative_to(place)}/" != self._root
        )

    def hold(self, real_path: str) -> bool:
        """Whether this is one of them, is inside one, or is a hard link to one."""
        places = self._beside_root if f"{real_path}/".startswith(self._root) else self._places
        if f"{real_path}/".startswith(places):
            return True
        return any(os.path.samestat(file, Path(real_path).stat()) for file in self._files)


def _file(entry: os.DirEntry[str]) -> Listed:
    status = entry.stat()
    if not stat.S_ISREG(status.st_mode):
        return _skipped("it is not an ordinary file")
    if not entry.name.lower().endswith(_SUFFIXES):
        return _skipped("its ending is not that of a document")
    if status.st_size > _MAX_BYTES:
        return _skipped(f"it is larger than {_MAX_BYTES // 2**20} MB")._replace(is_over_limit=True)
    return Listed(f"{status.st_size} {status.st_mtime_ns} {status.st_mode} {status.st_uid} {status.st_gid}")


def _skipped(reason: str) -> Listed:
    return Listed(reason, reason)

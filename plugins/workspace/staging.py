"""A shell command's copy of a workspace, on a tmpfs whose size the kernel enforces. These calls block.

Without privileges there is no quota for a folder on disk, and one `fallocate` can fill a disk between two
measurements. So a command changes only its copy, and the daemon carries the changes over if they fit.
"""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
lazy import shutil
lazy from mmap import PAGESIZE

_DEEPEST = 100
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

type _Names = tuple[str, ...]
type _Tree = dict[_Names, os.stat_result]


class Stored(NamedTuple):
    """What a workspace holds."""

    size: int
    files: int


class Changes(NamedTuple):
    """What a command did to its copy."""

    written: _Tree
    deleted: list[_Names]
    before: Stored
    """The real workspace as it is now, which another command may have changed."""
    after: Stored
    growth: int
    """In bytes of files' contents, as the storage allowance counts."""
    conflicts: list[str]
    """The files that it changed or deleted, and that something else has written or deleted since it began."""


class Copy:
    """Both folders stay open, so the tmpfs outlasts its sandbox, and a workspace that is erased is not made again."""

    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._opened = ExitStack()
        self._original: _Tree = {}
        self._copied: _Tree = {}
        self.is_filled = False

    def fill(self, tmpfs: str) -> None:
        """Copy the workspace into an empty folder."""
        self._real = os.open(self._workspace, os.O_DIRECTORY)
        self._opened.callback(os.close, self._real)
        self.descriptor = os.open(tmpfs, os.O_DIRECTORY)
        self._opened.callback(os.close, self.descriptor)
        self._original = _tree(self._real)
        _carry(self._original, self._real, self.descriptor)
        self._copied = _tree(self.descriptor)
        self.is_filled = True

    def changes(self) -> Changes:
        """Compare the copy with how it began."""
        now = _tree(self.descriptor)
        written = {names: status for names, status in now.items() if _differs(self._copied.get(names), status)}
        deleted = [names for names in self._copied if names not in now]
        real = _tree(self._real)
        kept = {names: real[names] for names in real.keys() - deleted} | written
        conflicts = [
            "/".join(names)
            for names in (*written, *(names for names in deleted if names in real))
            if _version(self._original.get(names)) != _version(real.get(names))
        ]
        return Changes(written, deleted, _stored(real), _stored(kept), _contents(kept) - _contents(real), conflicts)

    def keep(self, changes: Changes) -> None:
        """Make the changes in the workspace. Deleting comes last, so that a failure loses no file that was moved."""
        _carry(changes.written, self.descriptor, self._real)
        for names in sorted(changes.deleted, reverse=True):
            # Another command may have deleted it too, or put something in a folder.
            with suppress(OSError), _parent(self._real, names) as parent:
                is_folder = stat.S_ISDIR(os.lstat(names[-1], dir_fd=parent).st_mode)
                (os.rmdir if is_folder else os.unlink)(names[-1], dir_fd=parent)

    def close(self) -> None:
        """Free the copy's memory."""
        self._opened.close()


def pages(size: int) -> int:
    """The bytes that a file of this size takes on a tmpfs. An empty one counts too."""
    return max(-(-size // PAGESIZE), 1) * PAGESIZE


def _stored(tree: _Tree) -> Stored:
    return Stored(sum(pages(status.st_size if _is_file(status) else 0) for status in tree.values()), len(tree))


def _contents(tree: _Tree) -> int:
    return sum(status.st_size for status in tree.values() if _is_file(status))


def _is_file(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode)


def _version(status: os.stat_result | None) -> tuple[int, ...]:
    """Empty for a folder, since two commands can both make one and add to it."""
    if status is None or stat.S_ISDIR(status.st_mode):
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _differs(before: os.stat_result | None, now: os.stat_result) -> bool:
    fields = ("st_ino", "st_mode", "st_size", "st_mtime_ns", "st_ctime_ns")
    return before is None or any(getattr(before, name) != getattr(now, name) for name in fields)


def _tree(root: int) -> _Tree:
    """The files, folders and links under a folder. The owner is given back what they need to read and replace them."""
    found = {}
    os.fchmod(root, 0o700)
    for place, folders, files, parent in os.fwalk(".", dir_fd=root):
        start = Path(place).parts
        if len(start) > _DEEPEST:
            raise OSError(errno.ENAMETOOLONG, f"folders are nested more than {_DEEPEST} deep")
        for name in (*folders, *files):
            with suppress(FileNotFoundError):
                status = os.lstat(name, dir_fd=parent)
                needed = 0o700 if stat.S_ISDIR(status.st_mode) else 0o400
                if status.st_mode & needed != needed:
                    with suppress(ValueError, NotImplementedError):  # it has just been swapped for a link
                        os.chmod(name, stat.S_IMODE(status.st_mode) | needed, dir_fd=parent, follow_symlinks=False)
                    status = os.lstat(name, dir_fd=parent)
                if stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
                    found[*start, name] = status
    return found


def _carry(tree: _Tree, source: int, target: int) -> None:
    """Copy these entries, each folder before what is in it."""
    for names, status in sorted(tree.items()):
        with ExitStack() as opened:
            into = opened.enter_context(_parent(target, names, create=True))
            if stat.S_ISDIR(status.st_mode):
                _make_folder(names[-1], status, into)
                continue
            with suppress(FileNotFoundError):  # deleted meanwhile
                _replace(names[-1], status, opened.enter_context(_parent(source, names)), into)


def _make_folder(name: str, status: os.stat_result, parent: int) -> None:
    with suppress(FileNotFoundError):
        if not stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
            os.unlink(name, dir_fd=parent)
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=parent)
    with _descriptor(name, _FOLDER, parent) as folder:
        os.fchmod(folder, status.st_mode & 0o777)


def _replace(name: str, status: os.stat_result, source: int, target: int) -> None:
    """Put one file or link in place, whole or not at all."""
    draft = f".{secrets.token_hex(8)}.tmp"
    try:
        if _is_file(status):
            _copy_file(name, status, source, draft, target)
        else:
            os.symlink(os.readlink(name, dir_fd=source), draft, dir_fd=target)
        try:
            os.replace(draft, name, src_dir_fd=target, dst_dir_fd=target)
        except IsADirectoryError:
            shutil.rmtree(name, dir_fd=target)
            os.replace(draft, name, src_dir_fd=target, dst_dir_fd=target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=target)


def _copy_file(name: str, status: os.stat_result, source: int, draft: str, target: int) -> None:
    """No more is copied than was measured, since a process that is being killed may still be writing."""
    with (
        _descriptor(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, source) as original,
        _descriptor(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, target) as copy,
    ):
        left = status.st_size
        while left and (sent := os.sendfile(copy, original, None, left)):
            left -= sent
        os.fchmod(copy, status.st_mode & 0o777)
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))


@contextmanager
def _parent(root: int, names: _Names, *, create: bool = False) -> Iterator[int]:
    """The folder that holds an entry, opened one name at a time and never through a link."""
    with ExitStack() as opened:
        parent = root
        for name in names[:-1]:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, 0o700, dir_fd=parent)
            parent = opened.enter_context(_descriptor(name, _FOLDER, parent))
        yield parent


@contextmanager
def _descriptor(name: str, flags: int, parent: int) -> Iterator[int]:
    descriptor = os.open(name, flags, 0o600, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)

"""One owner's files. These calls block, so they run in a thread.

A path is opened one name at a time and never through a link. Checking a resolved path first would not do: a shell
command that runs meanwhile could swap a folder for a link.
"""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from sixgate.gateway import ToolError
from sixgate.plugins.workspace.settings import WorkspaceSettings

MAX_FILE_BYTES = 20 * 2**20
MOUNT_POINT = "/workspace"
_DEEPEST = 20
_BLOCK = 4096  # what the smallest file or folder counts as


class Folder:
    def __init__(self, root: Path, settings: WorkspaceSettings) -> None:
        self.root, self._settings = root, settings

    def read(self, path: str) -> bytes:
        with self._parent(path) as (parent, name):
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
            try:
                status = os.fstat(descriptor)
                if not stat.S_ISREG(status.st_mode):
                    raise ToolError(f"{path} is not a file.")
                if status.st_size > MAX_FILE_BYTES:
                    raise ToolError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB.")
                return os.read(descriptor, status.st_size)
            finally:
                os.close(descriptor)

    def write(self, path: str, data: bytes) -> None:
        """Whole or not at all."""
        self._check_quota(normal_path(path), len(data))
        with self._parent(path, create=True) as (parent, name):
            draft = f".{secrets.token_hex(8)}.tmp"
            try:
                descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent)
                with os.fdopen(descriptor, "wb") as file:
                    with suppress(FileNotFoundError):  # a script stays executable
                        os.fchmod(descriptor, os.lstat(name, dir_fd=parent).st_mode & 0o700)
                    file.write(data)
                    file.flush()
                    os.fsync(descriptor)
                os.replace(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=parent)

    def delete(self, path: str) -> None:
        with self._parent(path) as (parent, name):
            (os.rmdir if stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode) else os.unlink)(name, dir_fd=parent)

    def has(self, path: str) -> bool:
        """Whether anything is there, a link included."""
        return os.path.lexists(self.root / normal_path(path))

    def sizes(self, under: str = "") -> dict[str, int]:
        """By path. A folder's ends in a slash."""
        found = {path: 0 if path.endswith("/") else status.st_size for path, status in self._entries()}
        prefix = "".join(f"{name}/" for name in _names(under))
        return {path: found[path] for path in sorted(found) if f"{path}/".startswith(prefix)}

    def versions(self) -> dict[str, str]:
        """For each path, a text that changes when it does. A program can set a file's mtime back, but not its ctime."""
        versions = {}
        for path, status in self._entries():
            contents = "" if stat.S_ISDIR(status.st_mode) else f" {status.st_size} {status.st_ctime_ns}"
            versions[path] = f"{status.st_ino} {status.st_mode}{contents}"
        return versions

    def _entries(self) -> Iterator[tuple[str, os.stat_result]]:
        if not self.root.exists():
            return
        for place, folders, files, descriptor in os.fwalk(self.root):
            start = Path(place).relative_to(self.root).parts
            for name in (*(f"{folder}/" for folder in folders), *files):
                with suppress(FileNotFoundError):
                    yield "/".join((*start, name)), os.lstat(name.removesuffix("/"), dir_fd=descriptor)
            if len(start) >= _DEEPEST:
                folders.clear()

    def _check_quota(self, path: str, size: int) -> None:
        parents = {f"{parent}/": 0 for parent in PurePosixPath(path).parents[:-1]}
        sizes, limits = self.sizes() | parents | {path: size}, self._settings
        if len(sizes) > limits.files or sum(max(each, _BLOCK) for each in sizes.values()) > limits.megabytes * 2**20:
            raise ToolError(f"The workspace is full: it holds {limits.megabytes:g} MB in {limits.files:,} files.")

    @contextmanager
    def _parent(self, path: str, create: bool = False) -> Iterator[tuple[int, str]]:
        *folders, name = _names(path) or ["."]
        try:
            with ExitStack() as opened:
                if create:
                    self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
                opened.callback(os.close, parent := os.open(self.root, os.O_DIRECTORY))
                for folder in folders:
                    if create:
                        with suppress(FileExistsError):
                            os.mkdir(folder, 0o700, dir_fd=parent)
                    opened.callback(os.close, parent := os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent))
                yield parent, name
        except OSError as error:
            raise ToolError(
                f"{path}: {'links are not followed' if error.errno == errno.ELOOP else error.strerror}"
            ) from None


def normal_path(path: str) -> str:
    """A path as `Folder.sizes` spells it. Raises `ToolError` if it leads out of the workspace."""
    return "/".join(_names(path))


def _names(path: str) -> list[str]:
    pure = PurePosixPath(path)
    names = list((pure.relative_to(MOUNT_POINT) if pure.is_relative_to(MOUNT_POINT) else pure).parts)
    if ".." in names or "\0" in path or (names and names[0].startswith("/")):
        raise ToolError(f"{path} is outside the workspace. Give a relative path.")
    if len(names) > _DEEPEST:
        raise ToolError(f"A path has at most {_DEEPEST} parts.")
    return names

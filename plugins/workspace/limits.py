"""Holding a shell command to its memory, its processes and its workspace's size.

The kernel's resource limits bound one process or one file, and the one on processes does not bind root. Control groups
need rights that the daemon lacks. So the resource limits are a backstop, and the totals of memory and processes are
measured from outside. So is a workspace's size, if the command cannot be given a copy of it (see `staging`).
"""

import os
import stat
from contextlib import suppress
from math import inf
from pathlib import Path

import trio
lazy import psutil

from sixgate.plugins.workspace.settings import ShellSettings, WorkspaceSettings
lazy from sixgate.plugins.workspace.staging import Changes, Copy, Stored, pages

_MEGABYTE = 2**20
_POLL_SECONDS = 0.05
_SANDBOX_PROCESSES = 2  # bubblewrap's own


class Limits:
    """The limits on one command. Making one reads the workspace, so do it in a thread."""

    def __init__(self, shell: ShellSettings, workspace: WorkspaceSettings, root: Path, room: float) -> None:
        """`room` is what is left of the sender's storage allowance."""
        self._shell = shell
        self._workspace = workspace
        self._root = root
        self._quota = workspace.megabytes * _MEGABYTE
        before = _stored(root)
        fits_in_memory = max(self._quota, before.size) <= shell.memory_megabytes * _MEGABYTE
        self.copy = Copy(root) if shell.sandbox != "none" and fits_in_memory else None
        """What the command works on, unless that is the workspace itself."""
        # Changes to a copy are weighed against the allowance when they are kept.
        self._is_short_of_allowance = not self.copy and before.size + room < self._quota
        if self._is_short_of_allowance:
            self._quota = before.size + room
        self.full = before.size > self._quota or before.files > workspace.files
        """Whether the workspace is past its limits already. A command can then read and delete, but not write."""
        self._most_size = max(self._quota, before.size)
        self._most_files = max(workspace.files, before.files)

    @property
    def copy_bytes(self) -> int:
        """A page more than may be kept, so that a file which was cut short for lack of space never is."""
        return int(self._most_size) + pages(0)

    def allow(self, changes: Changes) -> bool:
        """Whether the workspace is within its limits with these changes, or at least no further past them."""
        most_size = max(self._quota, changes.before.size)
        most_files = max(self._workspace.files, changes.before.files)
        return changes.after.size <= most_size and changes.after.files <= most_files

    def script(self) -> str:
        """Shell code that sets the resource limits, and then runs the command in `$0`."""
        blocks = 0 if self.full else self._quota / 512
        lines = [f"ulimit -f {'unlimited' if blocks == inf else int(blocks)}", "ulimit -c 0"]
        # On a busy machine, chats come first. Linux may share the processor by session, whatever a process's niceness.
        lines.append("echo 10 > /proc/self/autogroup")
        if self._shell.sandbox != "none":
            # Outside a user namespace this would count all the user's processes. Bash calls it -u, and dash -p.
            backstop = 2 * self._shell.processes + _SANDBOX_PROCESSES
            lines.append(f"ulimit -u {backstop} || ulimit -p {backstop}")
            lines.append(f"ulimit -d {self._shell.memory_megabytes * 1024}")
            lines.append("ulimit -n 1024")
            lines.append("echo 1000 > /proc/self/oom_score_adj")  # short of memory, the kernel ends this first
        # It says that the sandbox is there, and waits for the copy to be filled.
        waiting = "printf '\\0'; read go || exit; " if self.copy else ""
        return f'{{ {"; ".join(lines)}; }} 2>/dev/null; {waiting}exec nice /bin/sh -c "$0" </dev/null'

    async def passed(self, pid: int) -> str:
        """Wait until the process and its descendants pass a limit, and say which."""
        while True:
            await trio.sleep(_POLL_SECONDS)
            if problem := await trio.to_thread.run_sync(self._problem, pid):
                return problem

    def workspace_problem(self, unnamed_bytes: int) -> str:
        """Says so if the workspace has grown past its limits."""
        if self.copy:
            copy = os.fstatvfs(self.copy.descriptor)
            entries = copy.f_files - copy.f_ffree - 1  # without its root
            return self.full_notice() if not copy.f_bfree or entries > self._most_files else ""
        now = _stored(self._root)
        if now.size + unnamed_bytes > self._most_size or now.files > self._most_files:
            return self.full_notice()
        return ""

    def full_notice(self) -> str:
        """What the model is told of a full workspace."""
        if self._is_short_of_allowance:
            return "the storage allowance is full; delete some files"
        limits = self._workspace
        return f"the workspace is full: it may hold {limits.megabytes:g} MB in {limits.files:,} files; delete some"

    def _problem(self, pid: int) -> str:
        try:
            top = psutil.Process(pid)
            processes = [top, *top.children(recursive=True)]
        except psutil.NoSuchProcess:
            return ""
        most_threads = self._shell.processes + _SANDBOX_PROCESSES
        most_memory = self._shell.memory_megabytes * _MEGABYTE
        threads = 0
        resident = {}
        unnamed: dict[tuple[int, int], int] = {}
        for process in processes:
            with suppress(psutil.Error):
                threads += process.num_threads()
                resident[process] = process.memory_info().rss
            if threads > most_threads:
                return f"it ran more than {self._shell.processes:,} processes and threads"
            unnamed |= _unnamed_files(process.pid)
        device = (os.fstat(self.copy.descriptor) if self.copy else self._root.stat()).st_dev
        on_disk = sum(size for (place, _), size in unnamed.items() if place == device)
        in_memory = sum(unnamed.values()) - on_disk
        if in_memory + sum(resident.values()) > most_memory:
            for process in resident:  # slower, but it counts once what processes share
                try:
                    resident[process] = getattr(process.memory_full_info(), "pss", resident[process])
                except psutil.NoSuchProcess:
                    resident[process] = 0
                except psutil.AccessDenied:
                    continue
            if in_memory + sum(resident.values()) > most_memory:
                return f"it used more than {self._shell.memory_megabytes:,} MB of memory"
        return self.workspace_problem(on_disk)


def _unnamed_files(pid: int) -> dict[tuple[int, int], int]:
    """The sizes of the open files that no folder lists, by device and inode."""
    found = {}
    with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
        for descriptor in descriptors:
            with suppress(OSError):
                status = descriptor.stat()
                if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                    found[status.st_dev, status.st_ino] = status.st_blocks * 512
    return found


def _stored(root: Path) -> Stored:
    """Counts at any depth, and gives the owner back any folder that was closed to them, so that nothing is hidden."""
    size = 0
    count = 0
    if not os.access(root, os.R_OK | os.X_OK):
        root.chmod(0o700)
    for _, folders, files, parent in os.fwalk(root):
        for name in (*folders, *files):
            # Names come and go meanwhile, and `chmod` refuses a folder that has just been swapped for a link.
            with suppress(OSError, ValueError, NotImplementedError):
                status = os.lstat(name, dir_fd=parent)
                size += max(pages(status.st_size), status.st_blocks * 512)
                count += 1
                if stat.S_ISDIR(status.st_mode) and status.st_mode & 0o500 != 0o500:
                    os.chmod(name, stat.S_IMODE(status.st_mode) | 0o500, dir_fd=parent, follow_symlinks=False)
    return Stored(size, count)

"""Running shell commands, in the sandbox if there is one."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

import trio
lazy import psutil

from sixgate.gateway import Host, ToolError, ToolOutput, Turn
from sixgate.gateway.concurrency import FairLimiter
from sixgate.gateway.text import valid_unicode
from sixgate.plugins.workspace.folder import MOUNT_POINT
from sixgate.plugins.workspace.marks import Marks, at_best
from sixgate.plugins.workspace.room import room_for
from sixgate.plugins.workspace.settings import ShellSettings
from sixgate.plugins.workspace.sharing import SharedFolder
from sixgate.plugins.workspace.shell import LINKED
from sixgate.plugins.workspace.workspaces import Workspaces
lazy from sixgate.plugins.processes.groups import process_group
lazy from sixgate.plugins.workspace.limits import Limits
lazy from sixgate.plugins.workspace.staging import Copy

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_PATH = "/usr/local/bin:/usr/bin:/bin"
_KEPT_BYTES = 7000  # of the output's start, and again of its end


class _Ended(NamedTuple):
    output: str
    code: int
    stopped_for: str


class Runner:
    """`bwrap` is bubblewrap's program, or None for no sandbox. `private` are the paths that no command may see."""

    def __init__(self, host: Host, bwrap: str | None, private: Sequence[Path]) -> None:
        self._host = host
        self._bwrap = bwrap
        self._private = private
        self._settings = host.section("shell", ShellSettings)
        self._workspaces = host.shared(Workspaces)
        self._marks = host.shared(Marks)
        self._slots = FairLimiter(self._settings.max_concurrent)

    async def call(self, command: str, turn: Turn) -> ToolOutput:
        """Run the model's command in the turn's workspace."""
        await self._host.shared(SharedFolder).require()
        # There is no telling which files a command reads, so one marked file taints all that it prints and writes.
        seconds = self._settings.seconds
        async with self._slots.slot(turn.origin.sender), self._marks.watching(turn, seconds) as watched:
            with trio.move_on_after(seconds) as timeout:
                output = await self.run(command, self._workspaces.of(turn.origin.owner).root, turn)
        if timeout.cancelled_caught:
            raise ToolError(
                f"The command did not finish in {seconds:g} seconds, and was stopped. Its changes stay if they fit."
            )
        if watched.tainted:
            return ToolOutput(output, provenance="tainted")
        # Without the sandbox a command can reach the network.
        return ToolOutput(output, provenance=at_best(turn, "trusted" if self._bwrap else "outside"))

    async def run(self, command: str, workspace: Path, turn: Turn | None = None) -> str:
        """Run a command in a workspace. A trial, which has no `turn`, may lose what it changes."""
        workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
        room = await self._host.sessions.allowance.room(turn.origin.sender, turn.rights) if turn else inf
        linked = self._host.people.accounts(turn.origin.owner)[1:] if turn else []
        limits = await trio.to_thread.run_sync(Limits, self._settings, self._workspaces.settings, workspace, room)
        not_kept = ""
        try:
            output, code, stopped_for = await self._execute(command, workspace, linked, limits)
        finally:
            with trio.CancelScope(shield=True):  # a command that was stopped has done work too
                if limits.copy:
                    try:
                        not_kept = await self._keep(limits.copy, limits, turn) if turn else ""
                    finally:
                        await trio.to_thread.run_sync(limits.copy.close)
        lines = [output]
        if stopped_for:
            lines.append(f"[stopped, because {stopped_for}]")
        if not_kept:
            lines.append(f"[none of its changes to the workspace were kept: {not_kept}]")
        elif not stopped_for:
            overfilled = "" if limits.copy else await trio.to_thread.run_sync(limits.workspace_problem, 0)
            if overfilled or (limits.full and code):
                lines.append(f"[{limits.full_notice()}]")
        if code and not stopped_for:
            lines.append(f"[exit code {code}]")
        return "\n".join(lines).lstrip() if len(lines) > 1 else output

    async def _execute(self, command: str, workspace: Path, linked: Sequence[str], limits: Limits) -> _Ended:
        stopped_for = ""

        async def watch(process: trio.Process) -> None:
            nonlocal stopped_for
            stopped_for = await limits.passed(process.pid)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        async with process_group(
            [*self._sandbox(workspace, linked, limits), "/bin/sh", "-c", limits.script(), command],
            env={"PATH": _PATH, "HOME": MOUNT_POINT if self._bwrap else str(workspace), "LANG": "C.UTF-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=workspace,
        ) as process:
            assert process.stdout
            if limits.copy and (failure := await _start_on(limits.copy, process)):
                return _Ended(failure, await process.wait(), "")
            async with trio.open_nursery() as nursery:
                nursery.start_soon(watch, process)
                output = await _both_ends(process.stdout)
                code = await process.wait()
                nursery.cancel_scope.cancel()
        return _Ended(output, code, stopped_for)

    async def _keep(self, copy: Copy, limits: Limits, turn: Turn) -> str:
        """Carry a command's changes over to the workspace if they all fit, or else say why not."""
        if not copy.is_filled:
            return ""
        async with self._marks.lock(turn.origin.owner):
            try:
                changes = await trio.to_thread.run_sync(copy.changes)
                if changes.conflicts:
                    path = valid_unicode(changes.conflicts[0])
                    return f"something else changed {path} while it ran; run it again"
                if not limits.allow(changes):
                    return limits.full_notice()
                async with room_for(self._host, turn, changes.growth):
                    await trio.to_thread.run_sync(copy.keep, changes)
            except ToolError as error:
                return str(error)
            except OSError as error:
                raise ToolError(f"The command's changes could not all be kept: {error.strerror}.") from None
        return ""

    def _sandbox(self, workspace: Path, linked: Sequence[str], limits: Limits) -> list[str]:
        if not self._bwrap:
            return []
        argv = [self._bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        # A folder in memory is either small or read-only, and without a namespace of its own a command can add none.
        argv += ["--unshare-user", "--disable-userns"]
        argv += ["--proc", "/proc", "--dev", "/dev", "--size", str(256 * 2**20), "--tmpfs", "/tmp"]
        argv += ["--size", str(64 * 2**20), "--tmpfs", "/dev/shm", "--remount-ro", "/dev"]
        for folder in _SYSTEM:
            argv += ["--ro-bind-try", folder, folder]
        for path in self._private:
            if path.exists() and any(map(path.is_relative_to, _SYSTEM)):  # under /usr/local/etc, say
                if path.is_dir():
                    argv += ["--size", "4096", "--tmpfs", str(path)]
                else:
                    argv += ["--ro-bind", os.devnull, str(path)]
        for mount in self._settings.mounts:
            argv += ["--bind" if mount.writable else "--ro-bind", *[str(mount.path.resolve())] * 2]
        for folder_of_other in (self._workspaces.of(account).root for account in linked):
            argv += ["--ro-bind-try", str(folder_of_other), f"{LINKED}/{folder_of_other.name}"]
        argv += ["--size", str(limits.copy_bytes), "--tmpfs"] if limits.copy else ["--bind", str(workspace)]
        return [*argv, MOUNT_POINT, "--chdir", MOUNT_POINT, "--remount-ro", "/", "--"]


async def _start_on(copy: Copy, process: trio.Process) -> str:
    """Fill the copy once the sandbox is there, and let the command begin. Returns why not, if there is no sandbox."""

    def fill() -> None:
        shell = psutil.Process(process.pid).children(recursive=True)[-1]
        copy.fill(f"/proc/{shell.pid}/cwd")

    assert process.stdin
    assert process.stdout
    said = b""
    while not said.endswith(b"\0"):
        chunk = await process.stdout.receive_some()
        if not chunk:
            return said.decode(errors="replace") or "The sandbox did not start."
        said += chunk
    try:
        await trio.to_thread.run_sync(fill)
    except OSError as error:
        raise ToolError(f"The workspace could not be copied into the sandbox: {error.strerror}.") from None
    await process.stdin.send_all(b"\n")
    return ""


async def _both_ends(stream: trio.abc.ReceiveStream) -> str:
    kept, left_out = bytearray(), 0
    async for chunk in stream:
        kept += chunk
        left_out += len(kept[_KEPT_BYTES:-_KEPT_BYTES])
        del kept[_KEPT_BYTES:-_KEPT_BYTES]
    if left_out:
        kept[_KEPT_BYTES:_KEPT_BYTES] = f"\n[… {left_out:,} bytes left out …]\n".encode()
    return kept.decode(errors="replace")

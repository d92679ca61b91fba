"""The file tools."""

import mimetypes
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath
from weakref import WeakValueDictionary

import trio

from sixgate.gateway import File, Host, SixgateError, Tool, ToolError, Turn, document_text, tool, valid_unicode
from sixgate.plugins.workspace.folder import MAX_FILE_BYTES, Folder, Workspaces

_PAGE = 12_000  # characters
_MOST_LINES = 200


class FileTools:
    def __init__(self, host: Host, workspaces: Workspaces) -> None:
        self._host, self._workspaces = host, workspaces
        self._writers: WeakValueDictionary[str, trio.StrictFIFOLock] = WeakValueDictionary()

    def tools(self) -> list[Tool]:
        reading: list[Callable[..., object]] = [self.read_file, self.list_files, self.search_files]
        writing: list[Callable[..., object]] = [self.write_file, self.edit_file, self.delete_file]
        return [
            *(tool(method, group="file", side_effects=False) for method in reading),
            *(tool(method, group="file") for method in writing),
            tool(self.send_file, group="file", side_effects=False, offered=lambda turn: self._sendable(turn) > 0),
        ]

    def read_file(self, path: str, turn: Turn, start: int = 0) -> str:
        """Read a text or PDF file in the workspace, from character `start`."""
        start, end = max(start, 0), max(start, 0) + _PAGE
        text = document_text(self._folder(turn).read(path), limit=end + 1)
        return text[start:end] + f"\n[More follows: start={end}]" * (len(text) > end)

    def list_files(self, turn: Turn, path: str = "") -> str:
        """List the workspace's files."""
        sizes = self._folder(turn).sizes(path).items()
        return _listing(
            [name if name.endswith("/") else f"{name} ({size:,} bytes)" for name, size in sizes], "No files."
        )

    def search_files(self, text: str, turn: Turn) -> str:
        """Find the lines that hold a text, in any case."""
        folder, wanted, found = self._folder(turn), text.casefold(), list[str]()
        for path in folder.sizes():
            with suppress(SixgateError):
                lines = document_text(folder.read(path), limit=MAX_FILE_BYTES).split("\n")
                found += (f"{path}:{n}: {line[:200]}" for n, line in enumerate(lines, 1) if wanted in line.casefold())
            if len(found) > _MOST_LINES:
                break
        return _listing(found, "No match.")

    async def write_file(self, path: str, content: str, turn: Turn) -> str:
        """Create or replace a file."""
        await self._change(turn, lambda folder: folder.write(path, content.encode()))
        return f"Wrote {path}."

    async def edit_file(self, path: str, old: str, new: str, turn: Turn) -> str:
        """Replace the one occurrence of `old` in a file."""

        def edit(folder: Folder) -> None:
            data = folder.read(path)
            line_end = b"\r\n" if b"\r\n" in data and old.encode() not in data else b"\n"  # read_file shows no CR
            before, after = (text.encode().replace(b"\n", line_end) for text in (old, new))
            if (count := data.count(before)) != 1:
                raise ToolError(f"`old` occurs {count} times in {path}, and must occur once.")
            folder.write(path, data.replace(before, after))

        await self._change(turn, edit)
        return f"Edited {path}."

    async def delete_file(self, path: str, turn: Turn) -> str:
        """Delete a file or an empty folder."""
        await self._change(turn, lambda folder: folder.delete(path))
        return f"Deleted {path}."

    async def send_file(self, path: str, turn: Turn) -> str:
        """Send a workspace file to the user, with your reply."""
        data = await trio.to_thread.run_sync(self._folder(turn).read, path)
        if not 0 < len(data) <= self._sendable(turn):
            raise ToolError(f"{path} is empty, or too large for this chat.")
        name = PurePosixPath(path).name
        await turn.attach(File(name, mimetypes.guess_type(name)[0] or "application/octet-stream", data))
        return f"{name} will go with your reply."

    def _folder(self, turn: Turn) -> Folder:
        return self._workspaces.of(turn.origin.owner)

    def _sendable(self, turn: Turn) -> int:
        channel = self._host.channels.get(turn.origin.session.channel)
        return channel.max_file_bytes if channel else 0

    async def _change(self, turn: Turn, change: Callable[[Folder], None]) -> None:
        """One at a time, or parallel calls could pass the quota together or undo each other's edits."""
        async with self._writers.setdefault(turn.origin.owner, trio.StrictFIFOLock()):
            await trio.to_thread.run_sync(change, self._folder(turn))


def _listing(lines: list[str], otherwise: str) -> str:
    return valid_unicode("\n".join(lines[:_MOST_LINES])) + "\n[and more]" * (len(lines) > _MOST_LINES) or otherwise

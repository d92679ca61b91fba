"""The file tools."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property, partial
from pathlib import PurePosixPath
lazy import mimetypes

import trio
from msgspec import structs

from sixgate.gateway import File, Host, JsonObject, SixgateError, Tool, ToolError, ToolOutput, Turn, least_trusted, tool
from sixgate.gateway.concurrency import in_thread
from sixgate.plugins.workspace.sharing import SharedFolder
from sixgate.plugins.workspace.workspaces import Workspaces
lazy from sixgate.plugins.documents.paging import read_part
lazy from sixgate.plugins.workspace.folder import Folder, normal_path
lazy from sixgate.plugins.workspace.linked import Entries, LinkedFolders, Location
lazy from sixgate.plugins.workspace.marks import Marks
lazy from sixgate.plugins.workspace.room import room_for
lazy from sixgate.plugins.workspace.searching import MOST_LINES, Shown, lines_with, listing, text_of


class FileTools:
    """Reading and changing the files of whoever owns the turn's workspace."""

    def __init__(self, host: Host, workspaces: Workspaces) -> None:
        self._host = host
        self._workspaces = workspaces

    @cached_property
    def _marks(self) -> Marks:
        return self._host.shared(Marks)

    def tools(self) -> list[Tool]:
        reading: list[Callable[..., object]] = [self.read_file, self.list_files, self.search_files]
        return [
            *(tool(method, group="file", side_effects=False) for method in reading),
            tool(self.write_file, group="file", consent=self._consent_to_write),
            tool(self.edit_file, group="file"),
            tool(self.delete_file, group="file"),
            tool(self.send_file, group="file", side_effects=False, offered=lambda turn: self._sendable(turn) > 0),
        ]

    async def read_file(self, path: str, turn: Turn, start: int = 0, page: int = 0, raw: bool = False) -> ToolOutput:
        """Read a workspace file, from character `start` or a PDF's `page`. To edit HTML or CSV, read it `raw`."""
        async with self._located(turn, path) as (owner, folder, real_path):
            data = await in_thread(turn.origin.sender, partial(folder.read, real_path))
            provenance = await self._marks.provenance(turn, owner, [normal_path(real_path)])
        part = await read_part(self._host, turn, data, start=start, page=page, name=path, raw=raw)
        return structs.replace(part, provenance=provenance)

    async def list_files(self, turn: Turn, path: str = "") -> ToolOutput:
        """List the workspace's files."""

        async def listed(entries: Entries) -> Shown:
            lines = [
                (location, name if name.endswith("/") else f"{name} ({size:,} bytes)")
                for name, (location, size) in entries.items()
            ]
            return listing(lines, "No files.")

        return await self._show(turn, path, listed)

    async def search_files(self, text: str, turn: Turn, path: str = "") -> ToolOutput:
        """Find the lines that hold a text, in any case."""
        wanted = text.casefold()

        async def search(entries: Entries) -> Shown:
            found: list[tuple[Location, str]] = []
            for name, (location, _) in entries.items():
                with suppress(SixgateError):
                    lines = await lines_with(wanted, await text_of(location.folder, location.path, turn))
                    found += [(location, f"{name}:{line}") for line in lines]
                if len(found) > MOST_LINES:
                    break
            return listing(found, "No match.")

        return await self._show(turn, path, search)

    async def write_file(self, path: str, content: str, turn: Turn) -> str:
        """Create or replace a file."""
        await self._change(turn, path, lambda folder, at: content.encode(), keeps_text=False)
        return f"Wrote {path}."

    async def edit_file(self, path: str, old: str, new: str, turn: Turn) -> str:
        """Replace the one occurrence of `old` in a file."""

        def edit(folder: Folder, real_path: str) -> bytes:
            data = folder.read(real_path)
            line_end = b"\r\n" if b"\r\n" in data and old.encode() not in data else b"\n"  # read_file shows no CR
            before, after = (text.encode().replace(b"\n", line_end) for text in (old, new))
            if (count := data.count(before)) != 1:
                raise ToolError(f"`old` occurs {count} times in {path}, and must occur once.")
            return data.replace(before, after)

        await self._change(turn, path, edit, keeps_text=True)
        return f"Edited {path}."

    async def delete_file(self, path: str, turn: Turn) -> str:
        """Delete a file or an empty folder."""
        async with self._located(turn, path) as (owner, folder, real_path), room_for(self._host, turn, 0):
            await trio.to_thread.run_sync(folder.delete, real_path)
            await self._marks.deleted(owner, normal_path(real_path))
        return f"Deleted {path}."

    async def send_file(self, path: str, turn: Turn) -> str:
        """Send a workspace file to the user, with your reply."""
        async with self._located(turn, path) as location:
            data = await trio.to_thread.run_sync(location.folder.read, location.path)
        if not 0 < len(data) <= self._sendable(turn):
            raise ToolError(f"{path} is empty, or too large for this chat.")
        name = PurePosixPath(path).name
        await turn.attach(File(name, mimetypes.guess_type(name)[0] or "application/octet-stream", data))
        return f"{name} will go with your reply."

    def _folders(self, turn: Turn) -> LinkedFolders:
        return LinkedFolders(self._workspaces, self._host.people.accounts(turn.origin.owner))

    @asynccontextmanager
    async def _locked(self, turn: Turn) -> AsyncIterator[LinkedFolders]:
        """Takes the locks in one order, so that the turns of two linked accounts cannot wait for each other."""
        await self._host.shared(SharedFolder).require()
        folders = self._folders(turn)
        async with AsyncExitStack() as locks:
            for owner in sorted(self._host.people.accounts(turn.origin.owner)):
                await locks.enter_async_context(self._marks.lock(owner))
            yield folders

    @asynccontextmanager
    async def _located(self, turn: Turn, path: str) -> AsyncIterator[Location]:
        async with self._locked(turn) as folders:
            yield await trio.to_thread.run_sync(folders.locate, path)

    def _sendable(self, turn: Turn) -> int:
        channel = self._host.channels.get(turn.origin.session.channel)
        return channel.max_file_bytes if channel else 0

    async def _consent_to_write(self, arguments: JsonObject, turn: Turn) -> str:
        """A new file destroys nothing, and carries its mark."""
        path = arguments.get("path")
        is_new = isinstance(path, str) and not await trio.to_thread.run_sync(self._folders(turn).has, path)
        return "" if is_new else "write_file"

    async def _show(self, turn: Turn, under: str, look: Callable[[Entries], Awaitable[Shown]]) -> ToolOutput:
        async with self._locked(turn) as folders:
            text, shown = await look(await in_thread(turn.origin.sender, partial(folders.entries, under)))
            provenances = [
                await self._marks.provenance(turn, owner, [each.path for each in shown if each.owner == owner])
                for owner in {each.owner for each in shown}
            ]
        return ToolOutput(text, provenance=least_trusted(*provenances))

    async def _change(
        self, turn: Turn, path: str, contents: Callable[[Folder, str], bytes], *, keeps_text: bool
    ) -> None:
        async with self._located(turn, path) as (owner, folder, real_path):
            data = await trio.to_thread.run_sync(contents, folder, real_path)
            sizes = await trio.to_thread.run_sync(folder.sizes, real_path)
            async with (
                room_for(self._host, turn, len(data) - sizes.get(normal_path(real_path), 0)),
                self._marks.changing(turn, owner, normal_path(real_path), keeps_text=keeps_text),
            ):
                await trio.to_thread.run_sync(folder.write, real_path, data)

"""Remembering which files and folders hold words that outside text may have chosen.

A mark is stored before the file is written and removed after it is replaced, so a crash can leave one too many but
never one too few.
"""

import secrets
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from weakref import WeakValueDictionary

import msgspec
import trio

from sixgate.gateway import Host, Provenance, Sql, ToolError, Turn, least_trusted
from sixgate.gateway.storage import path_digest
from sixgate.plugins.workspace import authors
from sixgate.plugins.workspace.tables import MARK_TABLES
from sixgate.plugins.workspace.workspaces import Workspaces

_SPARE_SECONDS = 60

Snapshot = dict[str, str]
"""The version of each file and folder, by the digest of its path."""


@dataclass
class WatchedCommand:
    """A shell command whose changes are being tracked."""

    tainted: bool = True
    """Whether outside text could reach it. Known once it has ended."""


class Marks:
    """The marks in all workspaces. Hold the owner's `lock` across a read or change and the calls that go with it."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._workspaces = host.shared(Workspaces)
        self._locks: WeakValueDictionary[str, trio.StrictFIFOLock] = WeakValueDictionary()

    def lock(self, owner: str) -> trio.StrictFIFOLock:
        """Without it, parallel calls could pass the quota together, undo each other's edits or miss a mark."""
        return self._locks.setdefault(owner, trio.StrictFIFOLock())

    async def provenance(self, turn: Turn, owner: str, paths: Iterable[str]) -> Provenance:
        """Of a result that shows the names or the contents of these paths, which have just been read."""
        digests = set(map(path_digest, paths))
        if await self._host.store.run(_has_any, owner):
            snapshot = await self._snapshot(owner)
            marked = await self._host.store.run(_marked, owner, snapshot, self._host.now())
            # A path that is not there has just been removed, or is another spelling on a file system that ignores case.
            if any(path in marked or path not in snapshot for path in digests):
                return "tainted"
            if digests & await self._host.store.run(_attached, owner):
                return "outside"
        return at_best(turn, "trusted")

    @asynccontextmanager
    async def changing(self, turn: Turn, owner: str, path: str, *, keeps_text: bool) -> AsyncIterator[None]:
        """Around a change to a path. Unless it `keeps_text`, nothing that the file held before is left in it."""
        authoring = nullcontext() if keeps_text else self._authoring(turn, path)
        async with self._marking(turn, owner, path, keeps_text), authoring:
            yield

    @asynccontextmanager
    async def attaching(self, turn: Turn, path: str, author: str) -> AsyncIterator[None]:
        """Around the saving of an attachment at a path that is free. `author` is blank for the sender's own."""
        owner = turn.origin.owner
        await self._settle(owner)
        await self._host.store.run(_attach, owner, path_digest(path), sync=True)
        try:
            async with self._authoring(turn, path):
                yield
            if author:
                await self._host.store.run(authors.note, owner, author, [path_digest(path)])
        except ToolError:
            await self.deleted(owner, path)
            raise

    @asynccontextmanager
    async def _authoring(self, turn: Turn, path: str) -> AsyncIterator[None]:
        origin = turn.origin
        existing = {} if origin.private else await self._snapshot(origin.owner)
        yield
        if not origin.private:
            new_folders = [each for each in map(path_digest, _folders_of(path)) if each not in existing]
            await self._host.store.run(authors.note, origin.owner, origin.sender, [path_digest(path), *new_folders])

    @asynccontextmanager
    async def _marking(self, turn: Turn, owner: str, path: str, keeps_text: bool) -> AsyncIterator[None]:
        store = self._host.store
        folders = _folders_of(path)
        if turn.provenance == "trusted":
            await self._settle(owner)
            yield
            if not keeps_text:
                await store.run(_clear, owner, [path_digest(each) for each in (path, *folders)])
            return
        existing = await self._snapshot(owner)
        paths = [path_digest(path), *(folder for folder in map(path_digest, folders) if folder not in existing)]
        added = await store.run(_mark, owner, paths, sync=True)
        try:
            yield
        except Exception:
            after = await self._snapshot(owner)
            await store.run(_unmark, owner, [each for each in added if after.get(each) == existing.get(each)])
            raise

    async def deleted(self, owner: str, path: str) -> None:
        """Drop the mark of a file or folder that is gone."""
        for operation in (_clear, authors.drop):
            await self._host.store.run(operation, owner, [path_digest(path), path_digest(f"{path}/")])

    @asynccontextmanager
    async def watching(self, turn: Turn, seconds: float) -> AsyncIterator[WatchedCommand]:
        """Around a shell command that runs for at most `seconds`. It takes the lock itself, only at each end."""
        owner = turn.origin.owner
        store = self._host.store
        id = secrets.token_hex(8)
        command = WatchedCommand()
        reads_outside = turn.outside.in_view or await self._linked_have_marks(owner)
        async with self.lock(owner):
            before = await self._snapshot(owner)
            now = self._host.now()
            ends_by = int(now + min(seconds, 86400) + _SPARE_SECONDS)
            await store.run(_begin, owner, id, before, reads_outside, now, ends_by, sync=True)
        try:
            yield command
        finally:
            with trio.CancelScope(shield=True):  # a command that was stopped has changed files too
                async with self.lock(owner):
                    after = await self._snapshot(owner)
                    command.tainted = await store.run(_end, owner, id, before, after)
                    if not turn.origin.private:
                        await store.run(authors.note_command, owner, turn.origin.sender, before, after)

    async def _linked_have_marks(self, owner: str) -> bool:
        """A command can read the folders of linked accounts too."""
        return any([await self._host.store.run(_has_any, other) for other in self._host.people.accounts(owner)[1:]])

    async def _settle(self, owner: str) -> None:
        """Close the commands that a crash cut short, so that a clean change is not put down to them."""
        if await self._host.store.run(_commands, owner):
            await self._host.store.run(_marked, owner, await self._snapshot(owner), self._host.now())

    async def _snapshot(self, owner: str) -> Snapshot:
        versions = await trio.to_thread.run_sync(self._workspaces.of(owner).versions)
        return {path_digest(path): version for path, version in versions.items()}


def at_best(turn: Turn, provenance: Provenance) -> Provenance:
    """Any member may have written a group's files, so there they are never trusted."""
    return provenance if turn.origin.private else least_trusted(provenance, "outside")


def _folders_of(path: str) -> list[str]:
    return [path[: index + 1] for index, character in enumerate(path) if character == "/"]


def _changed(before: Snapshot, after: Snapshot) -> set[str]:
    return {path for path, version in after.items() if before.get(path) != version}


def _has_any(sql: Sql, owner: str) -> bool:
    query = " UNION ".join(f"SELECT 1 FROM {table.name} WHERE owner = ?1" for table in MARK_TABLES)
    return bool(sql.execute(query, (owner,)).fetchall())


def _commands(sql: Sql, owner: str) -> list[tuple[str, int, int, bytes]]:
    query = "SELECT id, tainted, ends_by, snapshot FROM workspace_commands WHERE owner = ?"
    return sql.execute(query, (owner,)).fetchall()


def _marked(sql: Sql, owner: str, snapshot: Snapshot, now: float) -> set[str]:
    """The marked paths, with what unfinished commands have changed so far. Those past their time are closed."""
    sql.lock(f"workspace {owner}")
    marked = set()
    for id, tainted, ends_by, data in _commands(sql, owner):
        before = msgspec.json.decode(data, type=Snapshot)
        if ends_by < now:
            _end(sql, owner, id, before, snapshot)
        elif tainted:
            marked |= _changed(before, snapshot)
    return marked | {path for (path,) in sql.execute("SELECT path FROM workspace_marks WHERE owner = ?", (owner,))}


def _mark(sql: Sql, owner: str, paths: Collection[str]) -> list[str]:
    """Returns the paths that had no mark yet. Commands that are running could read them, so those are tainted too."""
    sql.lock(f"workspace {owner}")
    if paths:
        _taint_commands(sql, owner)
    insert = "INSERT INTO workspace_marks VALUES (?, ?) ON CONFLICT DO NOTHING"
    return [path for path in paths if sql.execute(insert, (owner, path)).rowcount]


def _unmark(sql: Sql, owner: str, paths: Collection[str]) -> None:
    for path in paths:
        sql.execute("DELETE FROM workspace_marks WHERE owner = ? AND path = ?", (owner, path))


def _attach(sql: Sql, owner: str, path: str) -> None:
    sql.lock(f"workspace {owner}")
    _taint_commands(sql, owner)
    sql.execute("INSERT INTO workspace_attachments VALUES (?, ?) ON CONFLICT DO NOTHING", (owner, path))


def _attached(sql: Sql, owner: str) -> set[str]:
    return {path for (path,) in sql.execute("SELECT path FROM workspace_attachments WHERE owner = ?", (owner,))}


def _clear(sql: Sql, owner: str, paths: Collection[str]) -> None:
    """Drop both kinds of mark from paths whose contents are gone."""
    _unmark(sql, owner, paths)
    for path in paths:
        sql.execute("DELETE FROM workspace_attachments WHERE owner = ? AND path = ?", (owner, path))


def _taint_commands(sql: Sql, owner: str) -> None:
    sql.execute("UPDATE workspace_commands SET tainted = 1 WHERE owner = ?", (owner,))


def _begin(sql: Sql, owner: str, id: str, snapshot: Snapshot, in_view: bool, now: float, ends_by: int) -> None:
    has_marked_file = not (_marked(sql, owner, snapshot, now) | _attached(sql, owner)).isdisjoint(snapshot)
    beside_tainted = any(tainted for _, tainted, _, _ in _commands(sql, owner))
    values = (owner, id, ends_by, msgspec.json.encode(snapshot))
    sql.execute("INSERT INTO workspace_commands VALUES (?, ?, 0, ?, ?)", values)
    if in_view or has_marked_file or beside_tainted:
        _taint_commands(sql, owner)


def _end(sql: Sql, owner: str, id: str, before: Snapshot, after: Snapshot) -> bool:
    """Mark what a command changed, if it was tainted, and return whether it was. If that is not known, it was."""
    sql.lock(f"workspace {owner}")
    query = "DELETE FROM workspace_commands WHERE owner = ? AND id = ? RETURNING tainted"
    tainted = all(flag for (flag,) in sql.execute(query, (owner, id)).fetchall())
    _clear(sql, owner, before.keys() - after.keys())
    if tainted:
        _mark(sql, owner, _changed(before, after))
    return tainted

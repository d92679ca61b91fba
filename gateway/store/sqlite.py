"""The store on SQLite: one writer thread, which commits whatever has queued as a group."""

import fcntl
import logging
import os
import sqlite3
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager, suppress
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import trio

from sixgate.gateway.store.database import Dialect, Sql
from sixgate.gateway.store.threaded import StoreDamaged, ThreadedDatabase, Write
from sixgate.gateway.values.errors import SixgateError, StoreError
lazy from sixgate.gateway.store.wipe import wipe_step

log = logging.getLogger(__name__)

STORE_FILE = "sixgate.db"
"""The name of the SQLite store in the data directory."""
_MARKER = "store-created"
_FIRST_WITH_RETURNING = (3, 35)
_READER_WAIT_SECONDS = 60
# The result codes that say something about the disk or the file, rather than about one statement.
_UNAVAILABLE = ("FULL", "IOERR", "BUSY", "READONLY", "CANTOPEN", "NOMEM")
_DAMAGED = ("CORRUPT", "NOTADB")


class StoreLocked(SixgateError):
    """Another process has the store."""


class Connection(sqlite3.Connection):
    """The `Sql` of an SQLite file."""

    dialect: Dialect = "sqlite"

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # It stands still, so no lease lapses: the file lock has shown that no other process is here.
        self.create_function("store_clock", 0, lambda: 0, deterministic=True)

    def lock(self, name: str) -> None:
        """One operation runs at a time anyway."""

    def changes(self, statement: str, parameters: Sequence[Any] = (), /) -> bool:
        return self.execute(statement, parameters).rowcount > 0


class Committer:
    """Runs writes as one transaction, so that many share the cost of one sync."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._syncing: bool | None = None

    def commit(self, writes: list[Write]) -> None:
        try:
            self._transaction(writes)
        except Exception as error:
            if len(writes) == 1:
                writes[0].error = _explained(error)
            else:  # find the culprit, and let the others through
                for write in writes:
                    self.commit([write])

    def _transaction(self, writes: list[Write]) -> None:
        connection = self._connection
        sync = any(write.sync for write in writes)
        if sync != self._syncing:
            # In WAL mode NORMAL leaves the sync to the next FULL commit, which covers all that came before it.
            connection.execute("PRAGMA synchronous = FULL" if sync else "PRAGMA synchronous = NORMAL")
            self._syncing = sync
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for write in writes:
                write.result = write.operation(connection, *write.args)


class SqliteDatabase(ThreadedDatabase):
    """The store in a file of the data directory."""

    def __init__(self, data_dir: Path) -> None:
        super().__init__()
        self._data_dir = data_dir

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        file = self._data_dir / STORE_FILE
        with store_lock(self._data_dir), ExitStack() as after_connection:
            _check_not_lost(file)
            with closing(_connect(file)) as connection:
                # Closing any descriptor of a file drops this process's locks on it, so this one outlives SQLite's.
                self._file = os.open(file, os.O_RDWR)
                after_connection.callback(os.close, self._file)
                async with self._working([partial(self._write, connection)]):
                    with suppress(OSError):  # on a full disk, the next start makes it
                        file.with_name(_MARKER).touch(mode=0o600)
                    yield

    async def sync(self) -> None:
        """The tasks that are ready run first, so that their next writes do not wait for the disk."""
        await trio.lowlevel.cancel_shielded_checkpoint()
        await self.run(_touch, sync=True)

    async def scrub(self) -> None:
        """Works in short steps, between other writes. Raises `StoreError` if it cannot finish."""
        page: int | None = 0
        moved_at = trio.current_time()
        while page is not None:
            following = await self.run(_wipe, self._file, page)
            if following != page:
                moved_at = trio.current_time()
            elif trio.current_time() - moved_at > _READER_WAIT_SECONDS:
                raise StoreError("erased text cannot be wiped while another program is reading the store")
            await trio.sleep(0.1 if following == page else 0)
            page = following

    def _write(self, connection: Connection) -> None:
        committer = Committer(connection)
        while True:
            queued = [self._queue.get(), *(self._queue.get() for _ in range(self._queue.qsize()))]
            for group in _groups([write for write in queued if write]):
                committer.commit(group)
                self._done(group)
            if queued[-1] is None:
                return


def _groups(writes: list[Write]) -> list[list[Write]]:
    """The writes to commit together. A step of a scrub commits by itself, and a bare sync holds up no other write."""
    bare_syncs = [write for write in writes if write.operation is _touch]
    others = [write for write in writes if write.operation is not _touch]
    groups = [list(group) for _, group in groupby(others, lambda write: write.operation is _wipe)]
    if bare_syncs and groups and any(write.sync for write in groups[-1]):  # that group waits for the disk anyway
        groups[-1] += bare_syncs
    elif bare_syncs:
        groups.append(bare_syncs)
    return groups


def _touch(sql: Sql) -> None:
    """Rewrite a field of the file's header that nothing reads, since a commit that writes nothing is not synced."""
    sql.execute("PRAGMA user_version = 0")


def _wipe(sql: Sql, file: int, page: int) -> int | None:
    """One step of a scrub, outside the transaction that every operation is given."""
    assert isinstance(sql, Connection)
    sql.execute("COMMIT")
    try:
        return wipe_step(sql, file, page)
    except OSError as error:
        raise StoreError(f"the store cannot write: {error.strerror}") from None
    finally:
        sql.execute("BEGIN IMMEDIATE")


def _check_not_lost(file: Path) -> None:
    """SQLite takes a missing or empty file for a new store, which would forget every ban and all that was spent."""
    if file.exists() and file.stat().st_size:
        return
    marker = file.with_name(_MARKER)
    if marker.exists():
        raise SixgateError(
            f"the store {file} is {'empty' if file.exists() else 'missing'}, but there was one here; "
            f"bring it back with `sixgate restore`, or delete {marker} to start with a new one"
        )
    if file.exists():
        log.warning("the store %s is empty, so a new one is made", file)


def _explained(error: Exception) -> Exception:
    code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    if code.startswith(_DAMAGED):
        return StoreDamaged(str(error))
    if code.startswith(_UNAVAILABLE):
        return StoreError(f"the store cannot write: {error}")
    return error


@contextmanager
def store_lock(data_dir: Path) -> Iterator[None]:
    """Keep other processes off the SQLite store, or raise `StoreLocked`. The kernel drops the lock at exit."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(data_dir / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise SixgateError(f"cannot use {data_dir} as the data directory: {error.strerror}") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreLocked(f"another Sixgate process is using {data_dir}; stop it first") from None
        yield
    finally:
        os.close(lock)


def _connect(file: Path) -> Connection:
    if sqlite3.sqlite_version_info < _FIRST_WITH_RETURNING:
        raise SixgateError(f"SQLite 3.35 or later is needed, and this Python has {sqlite3.sqlite_version}")
    try:
        file.touch(mode=0o600)  # SQLite gives the WAL the same mode
        connection = Connection(file, isolation_level=None, check_same_thread=False, cached_statements=256)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync stops short of the disk
    except PermissionError:
        fix = f"give all that is in {file.parent} to that folder's owner, with `chown -R`"
        raise SixgateError(f"this user may not write to the store {file}; {fix}") from None
    except (OSError, sqlite3.Error) as error:
        raise SixgateError(f"cannot open the store {file}: {error}") from None
    return connection

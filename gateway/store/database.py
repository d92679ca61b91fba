"""What every store offers: operations, each a plain function of SQL that runs in one transaction."""

import logging
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextlib import AbstractAsyncContextManager, contextmanager
from math import inf
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import trio

from sixgate.gateway.store import declarations, schema
from sixgate.gateway.store.ownership import Files, Table
from sixgate.gateway.store.tables import TABLES
from sixgate.gateway.values.errors import SixgateError, StoreError
from sixgate.gateway.values.timing import Backoff, Throttle

Dialect = Literal["sqlite", "postgresql"]
Migrations = Sequence[Sequence[str | Mapping[Dialect, str]]]
"""Each is a list of statements in SQLite's dialect; a mapping gives a statement for each store that needs one."""

log = logging.getLogger(__name__)

_LONGEST_REST_SECONDS = 0.025

_TABLE_CHANGE = re.compile(
    r"\s*(?P<verb>CREATE|ALTER|DROP)\s+(?:\w+\s+)?TABLE\s+(?:IF\s+(?:NOT\s+)?EXISTS\s+)?(?P<name>\w+)"
    r"(?:\s+RENAME\s+TO\s+(?P<new_name>\w+))?",
    re.IGNORECASE,
)


class Rows(Protocol):
    """The result of an SQL statement."""

    @property
    def rowcount(self) -> int: ...
    def fetchone(self) -> Any: ...
    def fetchall(self) -> list[Any]: ...
    def __iter__(self) -> Iterator[Any]: ...


class Sql(Protocol):
    """A connection within a transaction, as a store operation is given it."""

    @property
    def dialect(self) -> Dialect: ...

    def execute(self, statement: str, parameters: Sequence[Any] = (), /) -> Rows:
        """A statement's error may be raised only when its result, or a later one, is read."""

    def lock(self, name: str) -> None:
        """Until this operation ends, keep out any other that takes the same lock. Call it before reading to write."""

    def changes(self, statement: str, parameters: Sequence[Any] = (), /) -> bool:
        """Run a write that nearly always changes a row, and say whether it did.

        PostgreSQL saves a round trip by guessing that it did. If that was wrong, the operation is rolled back and
        run again without guesses.
        """


class Database(ABC):
    """The store, which runs each operation as one transaction on SQLite or PostgreSQL."""

    shared = False
    """Whether other processes may be using it."""

    def __init__(self) -> None:
        self.problem = ""
        """Why the store cannot write, while it cannot."""
        self.tables: dict[str, Table] = {table.name: table for table in TABLES}
        """The declared tables by name: the gateway's own, then the plugins'."""
        self.files: dict[str, Files] = {}
        """The declared folders and files by name."""
        self._data_dir = Path()
        self._migrations: dict[str, Migrations] = {"sixgate": schema.MIGRATIONS}
        self._bulk = Throttle(share=0.5, longest_rest=_LONGEST_REST_SECONDS)
        self._listeners: dict[str, list[Callable[[str], object]]] = defaultdict(list)

    def declare(self, namespace: str, migrations: Migrations, tables: Sequence[Table] = ()) -> None:
        """Give a plugin tables, named `NAMESPACE_…`. Call it from a factory; each migration is a list of statements.

        `tables` says of each whose rows it holds and for how long. Erasure and retention pass over one that is missing.
        """
        for declared in tables:
            if not declared.name.startswith(f"{namespace}_"):
                raise ValueError(f"the table {declared.name} must have a name that starts with {namespace}_")
        for statement in (statement for migration in migrations for statement in _statements(migration, "sqlite")):
            table = _TABLE_CHANGE.match(statement)
            if table and not table["name"].startswith(f"{namespace}_"):
                raise ValueError(f"the table {table['name']} must have a name that starts with {namespace}_")
        if self._migrations.setdefault(namespace, migrations) != migrations:
            raise ValueError(f"the namespace {namespace} is taken")
        self.tables |= {declared.name: declared for declared in tables}

    def declare_files(self, files: Files) -> None:
        """Say whose the files in a folder are, so that they are erased, exported and backed up with the store."""
        self.files[files.name] = files

    async def save_declarations(self, data_dir: Path) -> None:
        """Keep what has been declared, for when its plugin has left the config or runs only on another daemon."""
        for table in self.undeclared():
            log.warning("the table %s is never erased or exported, since its plugin declares no `Table` for it", table)
        self._data_dir = data_dir.absolute()
        await self.run(declarations.save, list(self.tables.values()), list(self.files.values()), self._data_dir)

    async def declared(self) -> declarations.Declared:
        """`tables` and `files`, and also those that only an earlier config or another daemon has declared."""
        configured = declarations.Declared(list(self.tables.values()), list(self.files.values()))
        return await self.persist(declarations.load, configured, self._data_dir)

    @property
    def namespaces(self) -> list[str]:
        """Those that this config has migrations for."""
        return list(self._migrations)

    def undeclared(self) -> list[str]:
        """The tables that migrations make and of which nothing is declared."""
        made = set()
        for migrations in self._migrations.values():
            for statement in (each for migration in migrations for each in _statements(migration, "sqlite")):
                if found := _TABLE_CHANGE.match(statement):
                    if found["verb"].upper() == "CREATE":
                        made.add(found["name"])
                    elif found["verb"].upper() == "DROP":
                        made.discard(found["name"])
                    elif found["new_name"]:
                        made.discard(found["name"])
                        made.add(found["new_name"])
        return sorted(made - self.tables.keys())

    @abstractmethod
    def opened(self) -> AbstractAsyncContextManager[None]:
        """Connect and migrate."""

    @abstractmethod
    async def run[T, *Args](self, operation: Callable[[Sql, *Args], T], *args: *Args, sync: bool = False) -> T:
        """Run an operation and commit it; with `sync`, so that it survives a power cut and not only a crash.

        It runs on another thread and may be run again after a rollback, so it must change nothing but the store.
        This is not a cancellation point: the caller always learns whether the write happened.
        """

    async def persist[T, *Args](self, operation: Callable[[Sql, *Args], T], *args: *Args, sync: bool = False) -> T:
        """Like `run`, but waits out a full disk instead of losing the work."""
        backoff = None
        while True:
            try:
                return await self.run(operation, *args, sync=sync)
            except StoreError:
                backoff = backoff or Backoff(cap=15)
                await backoff.wait()

    async def sync(self) -> None:  # noqa: B027
        """Have all that is committed survive a power cut, as it does at once on PostgreSQL. Raises `StoreError`."""

    async def run_bulk[T, *Args](self, operation: Callable[[Sql, *Args], T], *args: *Args) -> T:
        """Like `persist`, for one batch of a long job. Batches run one at a time, with room between them for turns."""
        async with self._bulk.step():
            return await self.persist(operation, *args)

    async def announce(self, topic: str, news: str = "") -> None:
        """Tell those who are `hearing`, in every daemon on this store. News is a short hint of what to read."""
        self._heard(topic, news)

    @contextmanager
    def hearing(self, topic: str, listener: Callable[[str], object]) -> Iterator[None]:
        """Empty news also comes when some may have been missed, so take it to mean that anything may have changed."""
        self._listeners[topic].append(listener)
        try:
            yield
        finally:
            self._listeners[topic].remove(listener)

    def _heard(self, topic: str, news: str) -> None:
        for listener in list(self._listeners[topic]):
            listener(news)

    async def scrub(self) -> None:  # noqa: B027
        """Remove what is left of deleted rows in the store's files, as far as the database allows."""

    def migrate(self, sql: Sql) -> None:
        sql.lock("migrations")
        self._make_versions(sql)
        versions = dict(sql.execute("SELECT namespace, version FROM versions").fetchall())
        for namespace, migrations in self._migrations.items():
            version = versions.get(namespace, 0)
            if version > len(migrations):
                raise SixgateError(f"the store was written by a newer version of {namespace}; upgrade to open it")
            for migration in migrations[version:]:
                for statement in _statements(migration, sql.dialect):
                    sql.execute(statement)
            if version < len(migrations):
                sql.execute(
                    "INSERT INTO versions VALUES (?1, ?2) ON CONFLICT (namespace) DO UPDATE SET version = ?2",
                    (namespace, len(migrations)),
                )

    def _make_versions(self, sql: Sql) -> None:
        sql.execute("CREATE TABLE IF NOT EXISTS versions (namespace TEXT PRIMARY KEY, version INTEGER NOT NULL)")


def _statements(migration: Sequence[str | Mapping[Dialect, str]], dialect: Dialect) -> list[str]:
    return [text for each in migration if (text := each if isinstance(each, str) else each.get(dialect))]


def run_plugin_writes(sql: Sql, writes: Sequence[Callable[[Sql], object]]) -> None:
    """A plugin's faulty write costs that write, not the transaction that it joins."""
    for write in writes:
        sql.execute("SAVEPOINT plugin").fetchall()  # reading brings out the errors so far
        try:
            write(sql)
            sql.execute("SELECT 1").fetchall()
        except Exception:
            log.exception("the write %r failed and was left out of its turn", write)
            sql.execute("ROLLBACK TO plugin")
        sql.execute("RELEASE plugin")


def marks(values: Sized) -> str:
    """The placeholders for an `IN (…)` list."""
    return ", ".join("?" * len(values))


class Bell:
    """Within its block, waits for news on a topic: any, or one piece. News from before a wait ends it at once."""

    def __init__(self, store: Database, topic: str, news: str = "") -> None:
        self._hearing, self._news, self._rung = store.hearing(topic, self.ring), news, trio.Event()

    def __enter__(self) -> Self:
        self._hearing.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._hearing.__exit__(None, None, None)

    def ring(self, news: str = "") -> None:
        if not (news and self._news) or news == self._news:
            self._rung.set()

    async def wait(self, seconds: float = inf) -> None:
        with trio.move_on_after(seconds):
            await self._rung.wait()
        self._rung = trio.Event()

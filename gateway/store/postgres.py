"""The store on PostgreSQL: a few threads with a connection each, and one that listens for other daemons."""

import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress

import msgspec
import psycopg
import trio

from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.pg_connect import check_server, connect, missing_right, one_line, options_of
from sixgate.gateway.store.pq import Contended, PgSql, WrongGuess
from sixgate.gateway.store.threaded import StoreDamaged, ThreadedDatabase, Write
from sixgate.gateway.values.errors import SixgateError, StoreError, ungrouped
from sixgate.gateway.values.secrets import Redactor
from sixgate.gateway.values.settings import StoreSettings

_CHANNEL = "sixgate"
_TRIES = 5
_DOUBT_SECONDS = 20


class _Worker:
    """One connection, which is made again when it has broken."""

    def __init__(self, connect: Callable[[], PgSql], committed: Callable[[int], bool]) -> None:
        self._connect, self._committed = connect, committed
        self._sql: PgSql | None = None

    def perform(self, write: Write) -> None:
        for attempt in range(_TRIES):
            write.error, was_open = None, self._sql is not None
            try:
                write.result = self._result_of(write)
            except Contended:
                write.error = StoreError("the store is too contended")
                continue
            except psycopg.OperationalError as error:
                write.error = StoreError(f"the store cannot write: {one_line(error)}")
                self.close()
                if was_open and not attempt:  # the server may only have been restarted since its last use
                    continue
            except (psycopg.errors.DataCorrupted, psycopg.errors.IndexCorrupted) as error:
                write.error = StoreDamaged(one_line(error))
            except psycopg.errors.InsufficientPrivilege as error:
                assert self._sql
                write.error = StoreError(missing_right(error, self._sql.connection.info.user))
            except Exception as error:
                write.error = error
            return

    def close(self) -> None:
        if self._sql:
            self._sql.connection.close()
        self._sql = None

    def _result_of(self, write: Write) -> object:
        try:
            return self._transaction(write, may_guess=True)
        except WrongGuess:
            return self._transaction(write, may_guess=False)

    def _transaction(self, write: Write, *, may_guess: bool) -> object:
        sql = self._sql = self._sql or self._connect()
        transaction = None  # known before the commit is sent, in case its answer is lost
        try:
            sql.begin(may_guess=may_guess)
            begun = sql.execute("SELECT txid_current()")
            result = write.operation(sql, *write.args)
            sql.check_guesses()
            [(transaction,)] = begun
            sql.execute("COMMIT").fetchall()
        except psycopg.OperationalError:
            self.close()
            if transaction is None or not self._committed(transaction):
                raise
        except Exception:
            sql.execute("ROLLBACK").fetchall()
            sql.check_guesses()  # the error may only have followed from a wrong one
            raise
        return result


class PostgresDatabase(ThreadedDatabase):
    """A store that several daemons can share."""

    shared = True

    def __init__(self, settings: StoreSettings, redact: Redactor) -> None:
        super().__init__()
        self._options = options_of(settings.url or "")
        redact.add([self._options.get("password", "")])
        self._settings, self._origin = settings, secrets.token_hex(4)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        try:
            await trio.to_thread.run_sync(check_server, self._options)
            listening = await trio.to_thread.run_sync(self._listening)
        except psycopg.Error as error:
            raise SixgateError(f"cannot reach the store: {one_line(error)}") from None
        workers = [self._work] * self._settings.connections
        with closing(listening.connection), ungrouped():
            async with self._working(workers), trio.open_nursery() as nursery:
                nursery.start_soon(self._listen, listening)
                yield
                nursery.cancel_scope.cancel()

    async def announce(self, topic: str, news: str = "") -> None:
        await super().announce(topic, news)
        payload = msgspec.json.encode([self._origin, topic, news]).decode()
        with suppress(StoreError):  # the others have lost the store too, and will assume that they missed something
            await self.run(lambda sql: sql.execute(f"SELECT pg_notify('{_CHANNEL}', ?)", (payload,)))

    async def scrub(self) -> None:
        """Vacuum on a connection of its own, so that no turn waits for it. Raises `StoreError` if it cannot."""
        try:
            await trio.to_thread.run_sync(self._vacuum, abandon_on_cancel=True)
        except psycopg.Error as error:
            raise StoreError(f"the store cannot be vacuumed: {one_line(error)}") from None

    def _vacuum(self) -> None:
        """It reads only the pages that have changed, so tables that an erasure did not touch cost little."""
        with connect(self._options) as connection:
            listed = connection.execute(
                "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = current_schema()"
            )
            tables = ", ".join(name for (name,) in listed)
            # Truncating would lock a table against reads. The indexes hold copies, and are otherwise often passed over.
            connection.execute(f"VACUUM (TRUNCATE false, INDEX_CLEANUP true) {tables}".encode())

    def migrate(self, sql: Sql) -> None:
        assert isinstance(sql, PgSql)
        try:
            super().migrate(sql)
            sql.flush()
        except (psycopg.errors.InsufficientPrivilege, psycopg.errors.InvalidSchemaName) as error:
            raise SixgateError(missing_right(error, sql.connection.info.user)) from None
        except psycopg.OperationalError:
            raise
        except psycopg.DatabaseError as error:
            fix = "if another program uses this database, give Sixgate one of its own"
            raise SixgateError(f"cannot make the store's tables: {one_line(error)}; {fix}") from None

    def _make_versions(self, sql: Sql) -> None:
        """Even `IF NOT EXISTS` takes the right to create, which a role does not need while the tables are current."""
        found = sql.execute("SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'versions'")
        if not found.fetchall():
            super()._make_versions(sql)

    def _connect(self) -> PgSql:
        connection = connect(self._options)
        connection.execute(
            # A daemon that stalls in a transaction must not keep its locks past its lease.
            f"SET idle_in_transaction_session_timeout = {int(self._settings.lease_seconds * 500)};"
            "SET default_transaction_isolation = 'read committed'; SET bytea_output = hex; SET jit = off"
        )
        return PgSql(connection)

    def _work(self) -> None:
        worker = _Worker(self._connect, self._committed)
        while write := self._queue.get():
            worker.perform(write)
            self._done([write])
        worker.close()

    def _committed(self, transaction: int) -> bool:
        """The connection broke during a commit. Without knowing its end, trying again could do the work twice."""
        give_up_at = time.monotonic() + _DOUBT_SECONDS
        while self._open and time.monotonic() < give_up_at:
            try:
                with closing((sql := self._connect()).connection):
                    if (status := sql.execute("SELECT txid_status(?)", (transaction,)).fetchone()[0]) != "in progress":
                        return bool(status == "committed")
            except psycopg.OperationalError:
                pass
            except psycopg.DatabaseError:  # a server that has recovered never heard of it
                break
            time.sleep(0.2)
        return False

    def _listening(self) -> PgSql:
        (sql := self._connect()).execute(f"LISTEN {_CHANNEL}").fetchall()
        return sql

    async def _listen(self, sql: PgSql) -> None:
        while True:
            with closing(sql.connection), suppress(psycopg.Error):
                wire = sql.connection.pgconn
                while True:
                    await trio.lowlevel.wait_readable(wire.socket)
                    wire.consume_input()
                    while notice := wire.notifies():
                        with suppress(ValueError, msgspec.DecodeError):
                            origin, topic, news = msgspec.json.decode(notice.extra, type=tuple[str, str, str])
                            if origin != self._origin:
                                self._heard(topic, news)
            while sql.connection.closed:
                await trio.sleep(1)
                with suppress(psycopg.Error):
                    sql = await trio.to_thread.run_sync(self._listening, abandon_on_cancel=True)
            for topic in list(self._listeners):
                self._heard(topic, "")

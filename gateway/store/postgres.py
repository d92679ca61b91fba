"""The store on PostgreSQL: a few threads with a connection each, and one that listens for other daemons."""

import re
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from typing import Any

import msgspec
import psycopg
import trio
from psycopg.conninfo import conninfo_to_dict

from sixgate.gateway.config.settings import StoreSettings
from sixgate.gateway.errors import ConfigError, SixgateError, StoreError, ungrouped
from sixgate.gateway.secrets import Redactor
from sixgate.gateway.store.pq import Contended, PgSql
from sixgate.gateway.store.threaded import ThreadedDatabase, Write

_CHANNEL = "sixgate"
_TRIES = 5
_DOUBT_SECONDS = 20
# A daemon's threads cannot be cancelled, so these bound how long a dead network can hold one.
_LIMITS = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "10", "keepalives_interval": "2"}


class _Worker:
    """One connection, which is made again when it has broken."""

    def __init__(self, connect: Callable[[], PgSql], committed: Callable[[int], bool]) -> None:
        self._connect, self._committed = connect, committed
        self._sql: PgSql | None = None

    def perform(self, write: Write) -> None:
        for attempt in range(_TRIES):
            write.error, was_open = None, self._sql is not None
            try:
                write.result = self._transaction(write)
            except Contended:
                write.error = StoreError("the store is too contended")
                continue
            except psycopg.OperationalError as error:
                write.error = StoreError(f"the store cannot write: {_one_line(error)}")
                self.close()
                if was_open and not attempt:  # the server may only have been restarted since its last use
                    continue
            except Exception as error:
                write.error = error
            return

    def close(self) -> None:
        if self._sql:
            self._sql.connection.close()
        self._sql = None

    def _transaction(self, write: Write) -> object:
        sql = self._sql = self._sql or self._connect()
        transaction = None  # known before the commit is sent, in case its answer is lost
        try:
            sql.execute("BEGIN")
            begun = sql.execute("SELECT txid_current()")
            result = write.operation(sql, *write.args)
            [(transaction,)] = begun
            sql.execute("COMMIT").fetchall()
        except psycopg.OperationalError:
            self.close()
            if transaction is None or not self._committed(transaction):
                raise
        except Exception:
            sql.execute("ROLLBACK").fetchall()
            raise
        return result


class PostgresDatabase(ThreadedDatabase):
    shared = True

    def __init__(self, settings: StoreSettings, redact: Redactor) -> None:
        super().__init__()
        self._options: dict[str, Any] = {"port": "not read"}
        # The error's text quotes the URL, as would one about a misread host.
        with suppress(psycopg.ProgrammingError, ValueError):
            self._options = _LIMITS | conninfo_to_dict(settings.url or "") | {"client_encoding": "utf8"}
        if "@" in self._options.get("host", "")[1:] or not re.fullmatch("[0-9,]*", self._options.get("port", "")):
            raise ConfigError("not a valid PostgreSQL URL; write any @, / or % in the password as %40, %2F or %25")
        redact.add([self._options.get("password", "")])
        self._settings, self._origin = settings, secrets.token_hex(4)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        try:
            listening = await trio.to_thread.run_sync(self._listening)
        except psycopg.Error as error:
            raise SixgateError(f"cannot reach the store: {_one_line(error)}") from None
        async with self._working([self._work] * self._settings.connections):
            with ungrouped():
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._listen, listening)
                    yield
                    nursery.cancel_scope.cancel()

    async def announce(self, topic: str, news: str = "") -> None:
        await super().announce(topic, news)
        payload = msgspec.json.encode([self._origin, topic, news]).decode()
        with suppress(StoreError):  # the others have lost the store too, and will assume that they missed something
            await self.run(lambda sql: sql.execute(f"SELECT pg_notify('{_CHANNEL}', ?)", (payload,)))

    def _connect(self) -> PgSql:
        connection = psycopg.connect(autocommit=True, **self._options)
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


def _one_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]

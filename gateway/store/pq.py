"""One PostgreSQL connection as an `Sql`.

It uses psycopg's binding of libpq and not its cursors, which take several times the CPU for each statement.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import psycopg
from psycopg import pq

from sixgate.gateway.store.database import Dialect
from sixgate.gateway.store.dialect import for_postgresql

_BYTEA, _INT8, _TEXT, _FLOAT8, _UNKNOWN = 17, 20, 25, 701, 0
_DUMPERS: dict[type, tuple[int, Callable[[Any], bytes | None]]] = {
    str: (_TEXT, lambda text: text.replace("\0", "\ufffd").encode()),  # PostgreSQL's text cannot hold NUL
    int: (_INT8, b"%d".__mod__),
    bool: (_INT8, b"%d".__mod__),
    float: (_FLOAT8, b"%r".__mod__),
    bytes: (_BYTEA, bytes),
    type(None): (_UNKNOWN, lambda nothing: None),
}
_LOADERS: dict[int, Callable[[bytes], object]] = {
    16: b"t".__eq__,
    _BYTEA: lambda data: bytes.fromhex(data[2:].decode()),
    **dict.fromkeys((_INT8, 21, 23), int),
    **dict.fromkeys((700, _FLOAT8), float),
    1700: lambda data: float(data) if b"." in data else int(data),  # what `sum` gives
}
_MOST_PREPARED = 1000
# The classes of error that say something about the server, rather than about one statement.
_UNAVAILABLE = ("08", "53", "57", "58", "25P03", "25006")
_CONTENDED = ("40001", "40P01")


class Contended(Exception):
    """The transaction lost a deadlock, and can be tried again."""


class Result(list[Any]):
    rowcount = 0

    def fetchone(self) -> Any:
        return self[0] if self else None

    def fetchall(self) -> list[Any]:
        return self


class PgSql:
    dialect: Dialect = "postgresql"

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection, self._pq = connection, connection.pgconn
        self._prepared: dict[tuple[str, tuple[type, ...]], tuple[bytes, list[int], list[Any]]] = {}

    def execute(self, statement: str, parameters: Sequence[Any] = (), /) -> Result:
        key = statement, tuple(map(type, parameters))
        name, formats, dumpers = self._prepared.get(key) or self._prepare(*key)
        return _rows(self._pq.exec_prepared(name, list(map(operator.call, dumpers, parameters)), formats))

    def lock(self, name: str) -> None:
        self.execute("SELECT pg_advisory_xact_lock(hashtextextended(?, 0))", (name,))

    def script(self, statements: bytes) -> Result:
        return _rows(self._pq.exec_(statements))

    def _prepare(self, statement: str, kinds: tuple[type, ...]) -> tuple[bytes, list[int], list[Any]]:
        if len(self._prepared) >= _MOST_PREPARED:
            self.script(b"DEALLOCATE ALL")
            self._prepared.clear()
        name, types = b"s%d" % len(self._prepared), [_DUMPERS[kind][0] for kind in kinds]
        _rows(self._pq.prepare(name, for_postgresql(statement).encode(), types))
        self._prepared[statement, kinds] = (
            name,
            [int(each == _BYTEA) for each in types],
            [_DUMPERS[k][1] for k in kinds],
        )
        return self._prepared[statement, kinds]


def _rows(result: pq.abc.PGresult) -> Result:
    if result.status == pq.ExecStatus.FATAL_ERROR:
        code = (result.error_field(pq.DiagnosticField.SQLSTATE) or b"08").decode()
        if code in _CONTENDED:
            raise Contended
        problem = (result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or result.error_message).decode(
            errors="replace"
        )
        raise (psycopg.OperationalError if code.startswith(_UNAVAILABLE) else psycopg.DatabaseError)(problem)
    rows = Result()
    rows.rowcount = result.command_tuples or 0
    if count := result.ntuples:
        loaders = list(
            enumerate([_LOADERS.get(result.ftype(column), bytes.decode) for column in range(result.nfields)])
        )
        value = result.get_value
        for row in range(count):
            rows.append(
                tuple([None if (data := value(row, column)) is None else load(data) for column, load in loaders])
            )
    return rows

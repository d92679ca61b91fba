"""Operations on how recent turns were answered and rated."""

import msgspec
from msgspec import Struct, structs

from sixgate.gateway.pipeline.values import Score, TurnRecord
from sixgate.gateway.store.database import Sql

KEPT_SECONDS = 30 * 86400


class Found(Struct, frozen=True):
    session: int
    seq: int
    exchange: int | None
    record: TurnRecord


def add(sql: Sql, session: int, seq: int, sender: str, at: float, exchange: int | None, record: TurnRecord) -> None:
    sql.execute(
        "INSERT INTO turns (session, seq, sender, at, exchange, record) VALUES (?, ?, ?, ?, ?, ?)",
        (session, seq, sender, int(at), exchange, msgspec.json.encode(record)),
    )


def set_score(sql: Sql, session: int, seq: int, score: Score) -> None:
    sql.execute("UPDATE turns SET score = ? WHERE session = ? AND seq = ?", (msgspec.json.encode(score), session, seq))


def find_latest(sql: Sql, session: int, sender: str | None, shown_as: str) -> Found | None:
    """The turn whose reply was shown under that id, if one is given; else the latest, of one sender or of any."""
    if shown_as:
        return _find(sql, "session = ? AND instr(shown_as, ?) > 0", session, f" {shown_as} ")
    return _find(sql, "session = ?1 AND (?2 IS NULL OR sender = ?2)", session, sender)


def find_shown(sql: Sql, channel: str, chat: str, shown_as: str) -> Found | None:
    in_chat = "session IN (SELECT id FROM sessions WHERE channel = ? AND chat = ?)"
    return _find(sql, f"{in_chat} AND instr(shown_as, ?) > 0", channel, chat, f" {shown_as} ")


def vote(sql: Sql, session: int, seq: int, voter: str, good: bool) -> bool:
    """Whether it counts: each person has one vote on a turn."""
    found = _find(sql, "session = ? AND seq = ?", session, seq)
    if found is None or voter in found.record.votes:
        return False
    record = structs.replace(found.record, votes=found.record.votes | {voter: good})
    sql.execute(
        "UPDATE turns SET record = ? WHERE session = ? AND seq = ?", (msgspec.json.encode(record), session, seq)
    )
    return True


def prune(sql: Sql, now: float) -> None:
    sql.execute("DELETE FROM turns WHERE at < ?", (now - KEPT_SECONDS,))


def _find(sql: Sql, condition: str, *values: object) -> Found | None:
    query = f"SELECT session, seq, exchange, record, score FROM turns WHERE {condition} ORDER BY seq DESC LIMIT 1"
    for session, seq, exchange, data, score in sql.execute(query, values).fetchall():
        record = msgspec.json.decode(data, type=TurnRecord)
        return Found(
            session, seq, exchange, structs.replace(record, score=score and msgspec.json.decode(score, type=Score))
        )
    return None

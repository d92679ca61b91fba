"""Operations on replies that wait for delivery."""

import msgspec
from msgspec import Struct

from sixgate.gateway.messages import ReplyKind, SessionKey
from sixgate.gateway.store.database import Sql


class Reply(Struct, frozen=True):
    text: str
    kind: ReplyKind
    answers: tuple[str, ...]
    at: int
    turn: int | None = None


class Delivery(Struct, frozen=True):
    session: int
    number: int
    """1 if nothing else was waiting when it was added."""
    reply: Reply
    parts_sent: int = 0


def add(sql: Sql, session: int, reply: Reply) -> Delivery:
    [(number,)] = sql.execute("SELECT coalesce(max(number), 0) + 1 FROM outbox WHERE session = ?", (session,))
    sql.execute("INSERT INTO outbox VALUES (?, ?, 0, ?)", (session, number, msgspec.json.encode(reply)))
    return Delivery(session, number, reply)


def first(sql: Sql, session: int) -> Delivery | None:
    rows = sql.execute(
        "SELECT number, reply, parts_sent FROM outbox WHERE session = ? ORDER BY number LIMIT 1", (session,)
    ).fetchall()
    for number, reply, parts_sent in rows:
        return Delivery(session, number, msgspec.json.decode(reply, type=Reply), parts_sent)
    return None


def mark_sent(sql: Sql, delivery: Delivery, part: int, parts: int, shown_as: str) -> None:
    if delivery.reply.turn is not None:
        sql.execute(
            "UPDATE turns SET shown_as = shown_as || ? || ' ' WHERE session = ? AND seq = ?",
            (shown_as, delivery.session, delivery.reply.turn),
        )
    if part + 1 == parts:
        remove(sql, delivery)
    else:
        sql.execute(
            "UPDATE outbox SET parts_sent = ? WHERE session = ? AND number = ?",
            (part + 1, delivery.session, delivery.number),
        )


def remove(sql: Sql, delivery: Delivery) -> None:
    sql.execute("DELETE FROM outbox WHERE session = ? AND number = ?", (delivery.session, delivery.number))


def set_aside(sql: Sql, delivery: Delivery, reason: str, now: float) -> None:
    sql.execute(
        """INSERT INTO set_aside (session, direction, reason, at, parts_sent, content)
        SELECT session, 'out', ?, ?, parts_sent, reply FROM outbox WHERE session = ? AND number = ?""",
        (reason, int(now), delivery.session, delivery.number),
    )
    remove(sql, delivery)


def waiting(sql: Sql, channel: str, name: str) -> list[tuple[int, SessionKey]]:
    """The sessions for which an earlier run left replies."""
    rows = sql.execute(
        "SELECT id, chat, thread FROM sessions WHERE id IN (SELECT session FROM outbox) AND +channel = ?", (channel,)
    )
    return [(session, SessionKey(name, chat, thread)) for session, chat, thread in rows]

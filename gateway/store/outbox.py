"""Operations on replies that wait for delivery."""

import msgspec
from msgspec import Struct

from sixgate.gateway.messages import Button, File, Outgoing, ReplyKind, SessionKey
from sixgate.gateway.pipeline.models import Tally
from sixgate.gateway.store.database import Sql


class Reply(Struct, frozen=True, omit_defaults=True):
    text: str
    kind: ReplyKind
    answers: tuple[str, ...]
    at: int
    turn: int | None = None
    replaces: str = ""
    buttons: tuple[Button, ...] = ()
    files: tuple[File, ...] = ()
    tally: Tally | None = None

    def outgoing(self, session: SessionKey) -> Outgoing:
        return Outgoing(
            session=session,
            text=self.text,
            kind=self.kind,
            answers=self.answers,
            replaces=self.replaces,
            buttons=self.buttons,
            files=self.files,
            tally=self.tally,
        )


class Delivery(Struct, frozen=True):
    session: int
    number: int
    """1 if nothing else was waiting when it was added."""
    reply: Reply
    parts_sent: int = 0


def add(sql: Sql, session: int, reply: Reply, parts_sent: int = 0) -> Delivery:
    [(number,)] = sql.execute("SELECT coalesce(max(number), 0) + 1 FROM outbox WHERE session = ?", (session,))
    sql.execute("INSERT INTO outbox VALUES (?, ?, ?, ?)", (session, number, parts_sent, msgspec.json.encode(reply)))
    return Delivery(session, number, reply, parts_sent)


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
        "SELECT id, channel, chat, thread, member FROM sessions WHERE id IN (SELECT session FROM outbox)"
    )
    return [(session, SessionKey(name, *place)) for session, its_channel, *place in rows if its_channel == channel]

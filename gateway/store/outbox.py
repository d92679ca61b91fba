"""Operations on replies that wait for delivery."""

import random

import msgspec
from msgspec import Struct, field

from sixgate.gateway.store import files, labels, posted
from sixgate.gateway.store.database import Sql
from sixgate.gateway.store.nodes import ALIVE, UNHELD
from sixgate.gateway.values.errors import SixgateError
from sixgate.gateway.values.history import StoredFile
from sixgate.gateway.values.messages import Button, File, Outgoing, ReplyKind, SessionKey
from sixgate.gateway.values.models import Tally

LAST = "SELECT coalesce(max(number), 0) FROM outbox WHERE session = ?1"
_ids = random.Random()  # its own, since a program that seeds the shared one would repeat ids


class ReplyFile(Struct, frozen=True):
    """A file that goes out with a reply, and is loaded when the reply is sent."""

    name: str
    media_type: str
    file: StoredFile


class Reply(Struct, frozen=True, omit_defaults=True):
    """A reply as the outbox stores it."""

    text: str
    kind: ReplyKind
    answers: tuple[str, ...]
    at: int
    turn: int | None = None
    replaces: str = ""
    buttons: tuple[Button, ...] = ()
    files: tuple[File, ...] = ()
    tally: Tally | None = None
    stored_files: tuple[ReplyFile, ...] = ()
    sender: str = ""
    """Whom it answers in a group, so that it is erased with them."""
    about: tuple[str, ...] = ()
    """The people whose words it repeats. While it waits, it is erased with any of them."""
    remembered: posted.Remembered | None = None
    label: str = ""
    """Kept with the platform's id of each part."""
    id: str = field(default_factory=lambda: _ids.randbytes(8).hex())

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
            id=self.id,
            about=self.about,
        )


class Delivery(Struct, frozen=True):
    """A reply that a node has in hand: the first of its session."""

    session: int
    number: int
    holder: str
    reply: Reply
    parts_sent: int = 0


class NotHeld(SixgateError):
    """Another node has taken the reply over."""


def add(sql: Sql, session: int, reply: Reply, parts_sent: int = 0) -> None:
    """Call this with the session's row locked."""
    add_after(sql, sql.execute(LAST, (session,)).fetchone()[0], session, reply, parts_sent, "")


def add_after(sql: Sql, last: int, session: int, reply: Reply, parts_sent: int, node: str) -> Delivery | None:
    """If nothing else is waiting, `node` is handed the reply at once."""
    number = last + 1
    holder = node if number == 1 else ""
    sql.execute(
        "INSERT INTO outbox VALUES (?, ?, ?, ?, ?)", (session, number, parts_sent, msgspec.json.encode(reply), holder)
    )
    if reply.stored_files:
        files.add_uses(sql, *_file_use(session, reply))
    return Delivery(session, number, holder, reply, parts_sent) if holder else None


def take_first(sql: Sql, session: int, node: str) -> Delivery | None:
    rows = sql.execute(
        f"""UPDATE outbox SET holder = ?2 WHERE session = ?1 AND (holder = ?2 OR {UNHELD})
        AND number = (SELECT min(number) FROM outbox WHERE session = ?1) RETURNING number, reply, parts_sent""",
        (session, node),
    )
    for number, reply, parts_sent in rows.fetchall():
        return Delivery(session, number, node, msgspec.json.decode(reply, type=Reply), parts_sent)
    return None


def mark_sent(sql: Sql, delivery: Delivery, parts_sent: int, parts: int, shown_as: str) -> bool:
    """Whether other replies wait behind a finished one."""
    if delivery.reply.turn is not None:
        sql.execute(
            "UPDATE turns SET shown_as = shown_as || ? || ' ' WHERE session = ? AND seq = ?",
            (shown_as, delivery.session, delivery.reply.turn),
        )
    reply = delivery.reply
    if reply.label and shown_as:
        labels.add(sql, delivery.session, shown_as, reply.label, reply.at)
    if reply.remembered and parts_sent == 1:
        posted.add(sql, delivery.session, reply.remembered, reply.text, reply.at, shown_as)
    elif reply.remembered:
        posted.add_part(sql, delivery.session, shown_as)
    if parts_sent >= parts:
        if delivery.reply.stored_files:
            files.end_uses(sql, *_file_use(delivery.session, delivery.reply))
        return _remove(sql, delivery)
    _change(sql, "UPDATE outbox SET parts_sent = ?", delivery, parts_sent)
    return False


def set_aside(sql: Sql, delivery: Delivery, reason: str, now: float) -> bool:
    copying = "INSERT INTO set_aside (session, direction, reason, at, parts_sent, content)"
    _change(sql, f"{copying} SELECT session, 'out', ?, ?, parts_sent, reply FROM outbox", delivery, reason, int(now))
    return _remove(sql, delivery)


def waiting(sql: Sql, channel: str) -> list[tuple[int, SessionKey]]:
    """The sessions with replies that no node has in hand. Each key's channel is the bot's id."""
    rows = sql.execute(
        f"""SELECT id, channel, chat, thread, member FROM sessions WHERE id IN (SELECT session FROM outbox)
        AND channel || '' = ?
        AND NOT EXISTS (SELECT 1 FROM outbox WHERE session = sessions.id AND holder IN {ALIVE})""",
        (channel,),
    )
    return [(session, SessionKey(*key)) for session, *key in rows]


def _file_use(session: int, reply: Reply) -> tuple[list[str], files.Use]:
    return [each.file.id for each in reply.stored_files], files.Use("reply", session, reply.turn or 0)


def _remove(sql: Sql, delivery: Delivery) -> bool:
    removed = sql.execute(
        """DELETE FROM outbox WHERE session = ?1 AND number = ?2 AND holder = ?3
        RETURNING EXISTS (SELECT 1 FROM outbox AS later WHERE later.session = ?1 AND later.number > ?2)""",
        (delivery.session, delivery.number, delivery.holder),
    ).fetchall()
    if not removed:
        raise NotHeld
    return bool(removed[0][0])


def _change(sql: Sql, statement: str, delivery: Delivery, *values: object) -> None:
    held = (delivery.session, delivery.number, delivery.holder)
    if not sql.execute(f"{statement} WHERE session = ? AND number = ? AND holder = ?", (*values, *held)).rowcount:
        raise NotHeld

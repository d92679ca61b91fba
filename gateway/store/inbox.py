"""Operations that take messages in."""

from collections.abc import Callable, Container, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from sixgate.gateway.store import outbox, people, posted, rates
from sixgate.gateway.store.database import Rows, Sql
from sixgate.gateway.store.nodes import lock_session
from sixgate.gateway.values.messages import Incoming, SessionKey
from sixgate.gateway.values.rights import Sponsor
lazy from sixgate.gateway.store import quotes

Kind = Literal["text", "piece", "alone", "overheard", "command", "immediate"]
"""Text can share a turn, and a piece shares one with what follows. An immediate command passes the lane by."""

Fate = Literal["queued", "repeat", "not let in", "refused", "too fast", "queue full"]

# Telegram holds an update for 24 hours, and Slack retries for as long.
REMEMBER_SECONDS = 3 * 86400
CORRECTIONS = "corrections"
"""The topic on which a running turn whose sender has written again is announced, as its session and its number."""

_HAS_KEY = "channel = ?1 AND chat = ?2 AND thread = ?3 AND member = ?4"
_TAKE_IF_IDLE = f"""UPDATE sessions SET epoch = epoch + 1, holder = ?5 WHERE {_HAS_KEY} AND holder = ''
    AND NOT EXISTS (SELECT 1 FROM inbox WHERE session = sessions.id) AND NOT {posted.may_have_new("?6")}
    RETURNING epoch"""

decode_message = msgspec.json.Decoder(Incoming).decode


class Admitted(Struct, frozen=True):
    """A message whose sender is let in, ready to be queued."""

    message: Incoming
    kind: Kind
    per_minute: float
    refusal: str = ""
    """If set, the sender is told this and the message is not queued."""
    sponsor: Sponsor | None = None


class Accepted(Struct, frozen=True):
    """What became of a message that was offered to the queue."""

    admitted: Admitted
    session: int
    """0 if the message was turned down and there is nothing to deliver."""
    seq: int
    fate: Fate
    steers: int | None = None
    """The sender's running turn, if this message may correct it."""
    epoch: int | None = None
    """Set if the message was claimed for a turn of its own as it was queued."""


class Receipt(Struct, frozen=True):
    """What became of a message that was handed in, and where it is queued."""

    fate: Fate
    session: int = 0
    seq: int = 0


class Depth(Struct, frozen=True):
    """How many messages and replies are waiting."""

    inbox: int
    outbox: int
    oldest_at: int | None
    """When the longest-waiting message came in."""


Explain = Callable[[Admitted, Fate], str]
"""Words, for its sender, why a message was not queued."""


def accept(
    sql: Sql,
    node: str,
    channel: str,
    batch: Sequence[Admitted],
    queue_size: int,
    now: float,
    explain: Explain,
    claimable: Container[SessionKey] = (),
) -> list[Accepted]:
    """Queue each message, or put the reason why not in the outbox.

    Repeats are left out of the result, and so are edits that correct nothing. A message to an idle session that is
    `claimable` is also claimed for `node`, which saves its turn a transaction.
    """
    results = []
    for item in batch:
        if item.message.edits and not _changes_open_message(sql, channel, item):
            continue
        if first_time(sql, channel, item.message.id, now):
            accepted = _accept(sql, node, channel, item, queue_size, now, explain, item.message.session in claimable)
            results.append(accepted)
            if item.message.awaited and accepted.fate in ("too fast", "queue full"):
                sql.execute("DELETE FROM seen WHERE scope = ? AND id = ?", (channel, item.message.id))
    return results


def _changes_open_message(sql: Sql, channel: str, admitted: Admitted) -> bool:
    """Whether an edit changes a message that has no answer yet. Platforms also report a link's preview as an edit."""
    if admitted.kind != "text":
        return False
    edit = admitted.message
    key = edit.session
    rows = sql.execute(
        """SELECT message FROM inbox JOIN sessions ON sessions.id = inbox.session
        WHERE channel = ? AND chat = ? AND thread = ? AND member = ? AND sender = ? AND kind IN ('text', 'piece')
        ORDER BY seq DESC""",
        (channel, key.chat, key.thread, key.member, edit.sender),
    ).fetchall()
    for (data,) in rows:
        earlier = decode_message(data)
        if edit.edits in (earlier.id, earlier.edits):
            return _content(earlier) != _content(edit)
    return False


def _content(message: Incoming) -> tuple[str, list[tuple[str, int]]]:
    """Without the files' references, which a platform may give differently each time."""
    return message.text, [(each.name, each.size) for each in message.attachments]


def was_seen(sql: Sql, channel: str, id: str) -> bool:
    return bool(sql.execute("SELECT 1 FROM seen WHERE scope = ? AND id = ?", (channel, id)).fetchall())


def first_time(sql: Sql, scope: str, id: str, now: float) -> bool:
    return sql.changes("INSERT INTO seen VALUES (?, ?, ?) ON CONFLICT DO NOTHING", (scope, id, int(now)))


def open_session(sql: Sql, channel: str, key: SessionKey, owner: str, now: float) -> tuple[int, int]:
    """The session's id and the next of its sequence numbers. The owner may be left blank until someone writes."""
    return _opened(sql, _opening(sql, channel, key, owner, now), owner)


def _opening(sql: Sql, channel: str, key: SessionKey, owner: str, now: float) -> Rows:
    return sql.execute(
        """INSERT INTO sessions (channel, chat, thread, member, owner, active_at, received) VALUES (?, ?, ?, ?, ?, ?, 1)
        ON CONFLICT (channel, chat, thread, member)
        DO UPDATE SET received = sessions.received + 1, active_at = excluded.active_at RETURNING id, received, owner""",
        (channel, key.chat, key.thread, key.member, owner, int(now)),
    )


def _opened(sql: Sql, opening: Rows, owner: str) -> tuple[int, int]:
    [(session, seq, known_owner)] = opening
    if owner and not known_owner:
        sql.execute("UPDATE sessions SET owner = ? WHERE id = ?", (owner, session))
    return session, seq


def _accept(
    sql: Sql, node: str, channel: str, admitted: Admitted, queue_size: int, now: float, explain: Explain, claim: bool
) -> Accepted:
    message = admitted.message
    if message.username:
        people.note_username(sql, message.sender, message.username)
    allowed, bucket = rates.count_message(sql, message, admitted.kind, admitted.per_minute, now)
    if allowed and admitted.sponsor:
        allowed = rates.within_sponsors_rate(sql, bucket, admitted.sponsor, now)
    if not allowed:
        is_told = rates.warning_due(sql, bucket, min(message.sent_at, now))
        text = explain(admitted, "too fast") if is_told else ""
        return _turn_down(sql, channel, admitted, "too fast", text, now)
    if admitted.refusal:
        return _turn_down(sql, channel, admitted, "refused", admitted.refusal, now)
    opening = _opening(sql, channel, message.session, message.owner, now)
    epoch = _take_if_idle(sql, node, channel, message) if claim else None
    if epoch is not None:
        session, seq = _opened(sql, opening, message.owner)
        sql.execute(
            """INSERT INTO inbox (session, seq, turn, attempts, kind, sender, message, holder, at)
            VALUES (?1, ?2, ?2, 1, ?3, ?4, ?5, ?6, ?7)""",
            (session, seq, admitted.kind, message.sender, msgspec.json.encode(message), node, int(now)),
        )
        _note_people(sql, session, message)
        return Accepted(admitted, session, seq, "queued", epoch=epoch)
    queued = _queue(sql, node, channel, admitted, queue_size, now)
    session, seq = _opened(sql, opening, message.owner)
    if not queued:
        return _turn_down(sql, channel, admitted, "queue full", explain(admitted, "queue full"), now)
    _note_people(sql, session, message)
    [(running_turn,)] = queued
    may_steer = admitted.kind in ("text", "piece") and not message.awaited
    return Accepted(admitted, session, seq, "queued", running_turn if may_steer else None)


def _take_if_idle(sql: Sql, node: str, channel: str, message: Incoming) -> int | None:
    """The session's new epoch, unless it has a holder, other messages, or posts that its next turn must take in."""
    key = message.session
    taken = sql.execute(_TAKE_IF_IDLE, (channel, key.chat, key.thread, key.member, node, message.sender)).fetchall()
    return taken[0][0] if taken else None


def _note_people(sql: Sql, session: int, message: Incoming) -> None:
    people.note_name(sql, message.sender, message.sender_name)
    if not message.private:
        people.note_name(sql, message.owner, message.chat_name)
        sql.execute("INSERT INTO speakers VALUES (?, ?) ON CONFLICT DO NOTHING", (message.sender, session))
    if message.quote_authors and not message.overheard:
        quotes.note(sql, session, message.quote_authors)


def _queue(
    sql: Sql, node: str, channel: str, admitted: Admitted, queue_size: int, now: float
) -> list[tuple[int | None]]:
    """No row if the queue is full, or else one with the sender's running turn.

    The session is found by its key, so that this can go to the store along with the statement that opens it.
    """
    message = admitted.message
    key = message.session
    content = (admitted.kind, message.sender, msgspec.json.encode(message), node, int(now))
    return sql.execute(
        f"""INSERT INTO inbox (session, seq, kind, sender, message, holder, at)
        SELECT id, received, ?5, ?6, ?7, ?8, ?9 FROM sessions WHERE {_HAS_KEY} AND (?5 = 'immediate'
        OR (SELECT count(*) FROM inbox WHERE session = sessions.id AND (kind = 'overheard') = (?5 = 'overheard')) < ?10)
        RETURNING (SELECT max(turn) FROM inbox AS other
        WHERE other.session = (SELECT id FROM sessions WHERE {_HAS_KEY}) AND other.sender = ?6)""",
        (channel, key.chat, key.thread, key.member, *content, queue_size),
    ).fetchall()


def _turn_down(sql: Sql, channel: str, admitted: Admitted, fate: Fate, text: str, now: float) -> Accepted:
    """Put the reason in the outbox, if there is someone to tell. Otherwise nothing is stored."""
    message, key = admitted.message, admitted.message.session
    # A program that waits learns from its receipt that it should try again.
    if not text or message.overheard or (message.awaited and fate != "refused"):
        return Accepted(admitted, 0, 0, fate)
    # A reply needs a session. A new one has received nothing, so `prune` removes it once the reply has gone.
    [(session,)] = sql.execute(
        """INSERT INTO sessions (channel, chat, thread, member, owner, active_at) VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT (channel, chat, thread, member) DO UPDATE SET active_at = excluded.active_at RETURNING id""",
        (channel, key.chat, key.thread, key.member, message.owner, int(now)),
    ).fetchall()
    outbox.add(sql, session, outbox.Reply(text, "failure", (message.id,), int(now)))
    return Accepted(admitted, session, 0, fate)


def depth(sql: Sql) -> Depth:
    [(inbox,)], [(replies,)] = (
        sql.execute(f"SELECT count(*) FROM {table}").fetchall() for table in ("inbox", "outbox")
    )
    [(oldest,)] = sql.execute("SELECT min(at) FROM inbox")
    return Depth(inbox, replies, oldest)


def has_addressed(sql: Sql, channel: str, key: SessionKey, sender: str) -> bool:
    rows = sql.execute(
        """SELECT 1 FROM sessions WHERE channel = ?1 AND chat = ?2 AND thread = ?3 AND member = ?4 AND (
        EXISTS (SELECT 1 FROM turns WHERE session = id AND sender = ?5)
        OR EXISTS (SELECT 1 FROM inbox WHERE session = id AND sender = ?5 AND kind != 'overheard'))""",
        (channel, key.chat, key.thread, key.member, sender),
    )
    return bool(rows.fetchall())


def sessions_since(sql: Sql, channel: str, name: str, time: float) -> list[SessionKey]:
    rows = sql.execute(
        "SELECT chat, thread, member FROM sessions WHERE channel = ? AND active_at >= ? ORDER BY active_at DESC",
        (channel, int(time)),
    )
    return [SessionKey(name, *key) for key in rows]


def unanswered(sql: Sql, channel: str, name: str) -> list[Incoming]:
    """The messages that an edit can still correct, oldest first."""
    rows = sql.execute(
        """SELECT chat, thread, member, message FROM inbox JOIN sessions ON sessions.id = inbox.session
        WHERE channel = ? AND kind IN ('text', 'piece') ORDER BY inbox.at""",
        (channel,),
    )
    return [stored_message(data, SessionKey(name, *key)) for *key, data in rows]


def stored_message(data: bytes, key: SessionKey) -> Incoming:
    """The channel may have been renamed since the message was stored."""
    message = decode_message(data)
    return message if message.session == key else msgspec.structs.replace(message, session=key)


def answer_immediate(sql: Sql, session: int, seq: int, reply: outbox.Reply) -> None:
    lock_session(sql, session)
    if sql.execute("DELETE FROM inbox WHERE session = ? AND seq = ?", (session, seq)).rowcount:
        outbox.add(sql, session, reply)


def senders(sql: Sql) -> list[str]:
    """Those with a message that waits or is being answered."""
    return [sender for (sender,) in sql.execute("SELECT DISTINCT sender FROM inbox")]


def prune(sql: Sql, now: float) -> None:
    """Forget old ids and rates, and the sessions that were made only to carry a refusal."""
    sql.execute(
        """DELETE FROM sessions WHERE received = 0 AND epoch = 0 AND active_at < ?
        AND id NOT IN (SELECT session FROM outbox UNION SELECT session FROM set_aside)""",
        (int(now) - rates.WARN_SECONDS,),
    )
    sql.execute("DELETE FROM seen WHERE at < ?", (now - REMEMBER_SECONDS,))
    sql.execute("DELETE FROM rates WHERE empty_at < ?1 AND warned_at < ?1", (now - REMEMBER_SECONDS,))

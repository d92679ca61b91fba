"""Store operations that keep the keys of rooms, and decrypt rooms' events with them."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import vodozemac
from nio.crypto import InboundGroupSession

from sixgate.channels.matrix.encryption.machine import MALFORMED, MEGOLM, Machine, OwnDevice, trim
from sixgate.channels.matrix.encryption.tables import person_of
from sixgate.channels.matrix.wire import Json
from sixgate.gateway import Sql

_WHERE = "WHERE room = ? AND session = ? AND person = ? AND bot = ?"
_LONGEST_ID = 255
_KEYS_AT_ONCE = 20


class _Envelope(msgspec.Struct):
    algorithm: str
    session_id: str
    ciphertext: str


class _Plaintext(msgspec.Struct):
    room_id: str
    type: str
    content: Json


def receive_keys(sql: Sql, own: OwnDevice, now: float, events: Sequence[Json]) -> list[Json]:
    """Keep the room keys that to-device events carry. Returns the events that could not be decrypted."""
    machine = Machine(sql, own, now)
    failed = []
    for event in events:
        payload = machine.open(event)
        if payload is None:
            failed.append(event)
            continue
        session = _room_key(payload)
        if session:
            keep_key(sql, own, now, event["sender"], session)
    for sender in {event["sender"] for event in events}:
        trim(sql, sender)
    return failed


def _room_key(payload: Json) -> InboundGroupSession | None:
    content = payload["content"]
    with suppress(*MALFORMED):
        room = msgspec.convert(content["room_id"], str)
        if content["algorithm"] != MEGOLM or len(room) > _LONGEST_ID:
            return None
        if payload["type"] == "m.room_key":
            return InboundGroupSession(content["session_key"], "", "", room)
        if payload["type"] == "m.forwarded_room_key":
            return InboundGroupSession.import_session(content["session_key"], "", "", room)
    return None


def keep_key(sql: Sql, own: OwnDevice, now: float, sender: str, session: InboundGroupSession) -> None:
    """A key is filed under whoever sent it, and reads only their events: nobody can put words in another's mouth."""
    name = (session.room_id, session.id, person_of(sender), own.user)
    known = _load(sql, name)
    if known and known.first_known_index <= session.first_known_index:
        return
    sql.execute(
        "INSERT INTO matrixkeys_megolm (room, session, person, bot, pickle, used, at) VALUES (?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (room, session, person, bot) DO UPDATE SET pickle = excluded.pickle",
        (*name, session.pickle().decode(), int(sender == own.user), now),
    )


def decrypt(sql: Sql, own: OwnDevice, now: float, room: str, event: Json) -> Json | None:
    """The decrypted event; None if its key has not come; or the same event if no key will make it readable."""
    try:
        envelope = msgspec.convert(event["content"], _Envelope)
        number = vodozemac.MegolmMessage.from_base64(envelope.ciphertext).message_index()
    except MALFORMED:
        return event
    if envelope.algorithm != MEGOLM:
        return event
    name = (room, envelope.session_id, person_of(event["sender"]), own.user)
    session = _load(sql, name) or _take_back(sql, own, now, event["sender"], name, number)
    if session is None or number < session.first_known_index:
        return None
    try:
        plaintext = msgspec.json.decode(session.decrypt(envelope.ciphertext)[0], type=_Plaintext)
    except (*MALFORMED, RecursionError):
        return event
    if plaintext.room_id != room or _is_replay(sql, now, event["sender"], session.id, number, event["event_id"]):
        return event
    sql.execute(f"UPDATE matrixkeys_megolm SET used = 1, at = ? {_WHERE}", (now, *name))
    content = plaintext.content
    if "m.relates_to" in event["content"]:  # it travels in the clear, so that the server can gather threads and edits
        content["m.relates_to"] = event["content"]["m.relates_to"]
    return event | {"type": plaintext.type, "content": content}


def erase_some(sql: Sql, person: str) -> bool:
    """Delete a few of a person's room keys. Returns whether there may be more.

    Their client goes on with the same keys, and nobody can tell it not to. So each key is first wound forward, past
    all that they have sent, and kept under no name. It cannot be wound back, so it opens none of their old messages.
    """
    query = f"SELECT room, session, bot, used, at FROM matrixkeys_megolm WHERE person = ? LIMIT {_KEYS_AT_ONCE}"
    rows = sql.execute(query, (person,)).fetchall()
    for room, id, bot, used, at in rows:
        name = (room, id, person, bot)
        session = _load(sql, name)
        read = f"{person.removeprefix('matrix:')} {id}"
        [(last,)] = sql.execute("SELECT max(number) FROM matrixkeys_read WHERE session = ?", (read,)).fetchall()
        # Of a key that has opened nothing, it is not known how far it has been used.
        if session and used and last is not None:
            sql.execute(
                "INSERT INTO matrixkeys_unnamed VALUES (?, ?, ?)"
                " ON CONFLICT (digest) DO UPDATE SET exported = excluded.exported, at = excluded.at",
                (_digest(name), session.export_session(max(last + 1, session.first_known_index)), at),
            )
        sql.execute(f"DELETE FROM matrixkeys_megolm {_WHERE}", name)
    return bool(rows)


def _take_back(
    sql: Sql, own: OwnDevice, now: float, sender: str, name: tuple[str, str, str, str], number: int
) -> InboundGroupSession | None:
    """File what `erase_some` left of a key under its sender again, if they have written a new message with it."""
    digest = _digest(name)
    for (exported,) in sql.execute("SELECT exported FROM matrixkeys_unnamed WHERE digest = ?", (digest,)).fetchall():
        session = InboundGroupSession.import_session(exported, "", "", name[0])
        if number >= session.first_known_index:
            sql.execute("DELETE FROM matrixkeys_unnamed WHERE digest = ?", (digest,))
            keep_key(sql, own, now, sender, session)
            return session
    return None


def _digest(name: tuple[str, str, str, str]) -> str:
    return hashlib.sha256(msgspec.json.encode(name)).hexdigest()


def _is_replay(sql: Sql, now: float, sender: str, session_id: str, number: int, event: str) -> bool:
    session = f"{sender} {session_id}"
    sql.execute(
        "INSERT INTO matrixkeys_read (session, number, event, at, person) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT DO NOTHING",
        (session, number, event, now, person_of(sender)),
    )
    first = sql.execute("SELECT event FROM matrixkeys_read WHERE session = ? AND number = ?", (session, number))
    return bool(first.fetchone()[0] != event)


def _load(sql: Sql, name: tuple[str, str, str, str]) -> InboundGroupSession | None:
    row = sql.execute(f"SELECT pickle FROM matrixkeys_megolm {_WHERE}", name).fetchone()
    return InboundGroupSession.from_pickle(row[0].encode(), "", "", name[0]) if row else None

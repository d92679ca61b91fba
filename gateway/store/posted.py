"""What the bot sent by itself, kept from its delivery until the chat's conversations take it in."""

from msgspec import Struct

from sixgate.gateway.store import conversations
from sixgate.gateway.store.database import Sql
from sixgate.gateway.values.history import AssistantMessage, Exchange, Provenance, UserMessage
from sixgate.gateway.values.messages import Incoming
from sixgate.gateway.values.text import clip, moment

_NOTE = "[Nobody wrote to you here]"  # providers want a user's message ahead of the bot's
_KEPT_PER_CHAT = 100
_MOST_JOINING = 10
_MOST_NEARBY = 3
_NEARBY_SECONDS = 86400
_CHARACTERS = 8000


class Remembered(Struct, frozen=True, omit_defaults=True):
    """Marks a reply that joins the conversations of the chat that it goes to."""

    source: str
    """What it is, for the model, such as "a reminder"."""
    person: str
    """With whom it is erased."""
    provenance: Provenance = "trusted"
    in_history: bool = False
    """It is a turn's answer, so its own session has it already."""
    heading: str = ""
    """What the text begins with in the chat, but not in the conversation."""


class _Post(Struct):
    id: int
    chat: str
    thread: str
    member: str
    shown_as: str
    at: int


def add(sql: Sql, session: int, what: Remembered, text: str, at: int, shown_as: str) -> None:
    """Keep a reply whose first part has been delivered."""
    [(channel, chat, thread, member)] = sql.execute(
        "SELECT channel, chat, thread, member FROM sessions WHERE id = ?", (session,)
    ).fetchall()
    sql.lock(f"posted {channel} {chat}")  # sessions go by the last id that they saw, so ids must commit in order
    text = text.removeprefix(what.heading)
    content = (what.person, what.source, what.provenance, clip(text, _CHARACTERS), at, f" {shown_as} ")
    sql.execute(
        """INSERT INTO posted
        (channel, chat, thread, member, session, in_history, person, source, provenance, text, at, shown_as)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (channel, chat, thread, member, session, int(what.in_history), *content),
    )
    in_chat = "channel = ?1 AND chat = ?2"
    newest = f"SELECT id FROM posted WHERE {in_chat} ORDER BY id DESC LIMIT {_KEPT_PER_CHAT}"
    sql.execute(f"DELETE FROM posted WHERE {in_chat} AND id NOT IN ({newest})", (channel, chat))


def add_part(sql: Sql, session: int, shown_as: str) -> None:
    """Note a further part of a session's latest post, since a thread can begin under any part."""
    sql.execute(
        """UPDATE posted SET shown_as = shown_as || ?2 || ' ' WHERE id = (
            SELECT max(posted.id) FROM sessions JOIN posted USING (channel, chat) WHERE sessions.id = ?1
            AND posted.session = ?1
        )""",
        (session, shown_as),
    )


def may_have_new(sender: str) -> str:
    """A condition on a row of `sessions`. Where it is false, `join` finds nothing for the sender, which is SQL too."""
    return f"""EXISTS (SELECT 1 FROM posted WHERE posted.channel = sessions.channel
        AND posted.chat IN (sessions.chat, substr({sender}, instr({sender}, ':') + 1)) AND posted.id > last_posted)"""


def join(sql: Sql, session: int, message: Incoming) -> bool:
    """Add to a session's conversation what was posted since its last turn. Returns whether that changed it."""
    # Slack takes a person's id as an address, and delivers to a private chat that has another id.
    address = message.sender.partition(":")[2] if message.private else message.session.chat
    rows = sql.execute(
        """SELECT posted.id, posted.chat, posted.thread, posted.member, shown_as, posted.at
        FROM sessions JOIN posted ON posted.channel = sessions.channel AND posted.chat IN (?2, ?3)
        WHERE sessions.id = ?1 AND posted.id > last_posted AND NOT (posted.session = ?1 AND in_history = 1)
        ORDER BY posted.id""",
        (session, message.session.chat, address),
    ).fetchall()
    if not rows:
        return False
    posts = [_Post(*row) for row in rows]
    sql.execute("UPDATE sessions SET last_posted = ? WHERE id = ?", (posts[-1].id, session))
    own = [post.id for post in posts if _is_in_conversation(post, message)]
    nearby = [post.id for post in posts if _is_nearby(post, message)]
    ids = sorted({*own[-_MOST_JOINING:], *nearby[-_MOST_NEARBY:]})
    exchanges = [exchange for id in ids for exchange in _exchanges(sql, id)]
    conversations.append_unasked(sql, session, exchanges)
    if not message.private:
        for person in {exchange.sender for exchange in exchanges}:
            sql.execute("INSERT INTO speakers VALUES (?, ?) ON CONFLICT DO NOTHING", (person, session))
    return bool(exchanges)


def _is_in_conversation(post: _Post, message: Incoming) -> bool:
    """Whether it went to the message's own thread, or is what that thread began under."""
    key = message.session
    begins_thread = bool(key.thread) and f" {key.thread} " in post.shown_as
    return post.member in ("", key.member) and (post.thread == key.thread or begins_thread)


def _is_nearby(post: _Post, message: Incoming) -> bool:
    """Whether a person in another thread may well mean it. A program keeps its conversations apart."""
    in_sight = message.private or (not post.thread and post.member in ("", message.session.member))
    return in_sight and not message.awaited and message.sent_at - post.at <= _NEARBY_SECONDS


def _exchanges(sql: Sql, id: int) -> list[Exchange]:
    """A post as history, unless it has just been erased."""
    rows = sql.execute("SELECT person, source, provenance, text, at FROM posted WHERE id = ?", (id,))
    return [
        Exchange.of(
            [
                UserMessage(f"(At {moment(at)} this chat was sent {source}.)", _NOTE, provenance=provenance),
                AssistantMessage(text),
            ],
            person,
            at,
        )
        for person, source, provenance, text, at in rows.fetchall()
    ]

"""Hand-offs, what is said in them and where the team reads it, as the store keeps them."""

from typing import Literal

import msgspec
from msgspec import Struct

from sixgate.gateway import Attachment, Host, Migrations, Refused, SessionKey, Sql, Table, notice

TOPIC = "handoff"
"""Announced after each change, for whoever shows hand-offs live."""
LONGEST_TEXT = 16_000
"""The most characters of a message that are posted to a chat."""
EARLIER_CHARACTERS = 600
"""The same for a message from before the hand-off."""

MIGRATIONS: Migrations = [
    [
        """CREATE TABLE handoff_cases (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session INTEGER NOT NULL, place BLOB NOT NULL, address TEXT NOT NULL, private INTEGER NOT NULL,
            person TEXT NOT NULL, name TEXT NOT NULL, cause TEXT NOT NULL, at INTEGER NOT NULL, due INTEGER NOT NULL,
            holder TEXT NOT NULL DEFAULT '', ending TEXT NOT NULL DEFAULT '', ended_at INTEGER
        )""",
        "CREATE UNIQUE INDEX handoff_open ON handoff_cases (session) WHERE ending = ''",
        "CREATE INDEX handoff_by_person ON handoff_cases (person)",
        "CREATE INDEX handoff_by_address ON handoff_cases (address)",
        "CREATE INDEX handoff_by_time ON handoff_cases (at)",
        # A line waits here until it is on the bus, so a change and the news of it are one transaction.
        """CREATE TABLE handoff_lines (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            handoff INTEGER NOT NULL, person TEXT NOT NULL, at INTEGER NOT NULL, kind TEXT NOT NULL,
            source TEXT UNIQUE, line BLOB NOT NULL, sent INTEGER NOT NULL
        )""",
        "CREATE INDEX handoff_lines_of ON handoff_lines (handoff, id)",
        "CREATE INDEX handoff_lines_by_person ON handoff_lines (person)",
        "CREATE INDEX handoff_unsent ON handoff_lines (handoff) WHERE sent = 0",
        """CREATE TABLE handoff_desks (
            handoff INTEGER NOT NULL, bot TEXT NOT NULL, chat TEXT NOT NULL, thread TEXT NOT NULL,
            person TEXT NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (handoff, bot, chat)
        )""",
        "CREATE INDEX handoff_desks_by_thread ON handoff_desks (bot, chat, thread)",
    ]
]
TABLES = [
    Table("handoff_lines", "person = ?1", contents=("at", "line"), lives="history", quotes=("line",)),
    Table("handoff_desks", "person = ?1", key=("handoff", "bot", "chat"), lives="history"),
    Table("handoff_cases", "person = ?1", contents=("at", "name", "cause", "ending"), lives="history"),
]

Cause = Literal["asked", "model", "takeover"]
Ending = Literal["released", "quiet", "unanswered"]
LineKind = Literal["earlier", "bot", "opened", "user", "team", "held", "released", "quiet", "unanswered"]
"""`earlier` and `bot` are the exchanges from before, `user` and `team` are messages, and the rest are changes."""


class NoSuchHandoff(Refused):
    """What a moderator named is not, or is no longer, in the store."""

    def __init__(self) -> None:
        super().__init__(notice("There is no such hand-off."))


class Handoff(Struct, frozen=True, kw_only=True):
    """One stretch of a conversation in which people answer in place of the bot."""

    id: int = 0
    session: int
    """The id that `host.sessions` knows the conversation by."""
    place: SessionKey
    """With the bot's own id as its channel."""
    address: str
    """The person or the group, as `platform:id`."""
    private: bool
    person: str
    """Who is being helped."""
    name: str
    cause: Cause
    at: int
    due: int
    """When the bot takes the conversation back, unless somebody writes."""
    holder: str = ""
    """The moderator who has it, once one has answered."""
    ending: Ending | Literal[""] = ""
    """Empty while it is open."""
    ended_at: int | None = None


class Line(Struct, frozen=True, kw_only=True):
    """A message or a change in a hand-off. Its text and name are as people wrote them, so show them as text."""

    id: int = 0
    kind: LineKind
    at: int
    author: str = ""
    name: str = ""
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    written_in: SessionKey | None = None
    """With the bot's own id as its channel. None for the shell, the API and the console."""
    documents: tuple[str, ...] | None = None
    """The knowledge sources that an answer of the bot's could draw on, if that is known."""
    withheld: bool = False
    """The text is left out, since the reader may not read all of those sources."""


def select(sql: Sql, condition: str, *values: object) -> list[Handoff]:
    """The hand-offs that meet an SQL condition, which may end in an order and a limit."""
    fields = Handoff.__struct_fields__
    found = []
    for row in sql.execute(f"SELECT {', '.join(fields)} FROM handoff_cases WHERE {condition}", values).fetchall():
        columns = dict(zip(fields, row, strict=True))
        columns["place"] = msgspec.json.decode(columns["place"], type=SessionKey)
        columns["private"] = bool(columns["private"])
        found.append(Handoff(**columns))
    return found


def lines(sql: Sql, condition: str, *values: object) -> list[Line]:
    """The lines that meet an SQL condition, which may end in an order and a limit."""
    rows = sql.execute(f"SELECT id, line FROM handoff_lines WHERE {condition}", values).fetchall()
    return [msgspec.structs.replace(msgspec.json.decode(line, type=Line), id=id) for id, line in rows]


def add_line(sql: Sql, handoff: int, person: str, line: Line, source: str | None = None) -> None:
    """Add a line that is erased with `person`, unless the message that `source` names has one already."""
    sent = line.kind in ("earlier", "bot")  # they go out as part of the opening
    sql.execute(
        """INSERT INTO handoff_lines (handoff, person, at, kind, source, line, sent) VALUES (?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT DO NOTHING""",
        (handoff, person, line.at, line.kind, source, msgspec.json.encode(line), int(sent)),
    )


def mark_sent(sql: Sql, line: int) -> None:
    """Note that a line is on the bus."""
    sql.execute("UPDATE handoff_lines SET sent = 1 WHERE id = ?", (line,))


def with_unsent_lines(sql: Sql) -> list[Handoff]:
    """The hand-offs that have something to deliver."""
    return select(sql, "id IN (SELECT handoff FROM handoff_lines WHERE sent = 0)")


def with_questions(sql: Sql, since: int, before: int, limit: int) -> list[tuple[Handoff, str]]:
    """The hand-offs that began in a period, newest first, each with what its person wanted."""
    found = []
    for handoff in select(sql, "at >= ? AND at < ? ORDER BY at DESC, id DESC LIMIT ?", since, before, limit):
        # Not another member's words, since what is made from the question is erased with this person.
        theirs = "handoff = ? AND person = ? AND kind = ?"
        first = lines(sql, f"{theirs} ORDER BY id LIMIT 1", handoff.id, handoff.person, "user")
        before_it = lines(sql, f"{theirs} ORDER BY id DESC LIMIT 1", handoff.id, handoff.person, "earlier")
        found.append((handoff, next((line.text for line in (*first, *before_it) if line.text), "")))
    return found


def thread_at(sql: Sql, handoff: int, desk: SessionKey) -> str | None:
    """A hand-off's thread in one of the team's chats: empty if that chat has no threads, and None until it is told."""
    query = "SELECT thread FROM handoff_desks WHERE handoff = ? AND bot = ? AND chat = ?"
    return next((thread for (thread,) in sql.execute(query, (handoff, desk.channel, desk.chat)).fetchall()), None)


def add_desk(sql: Sql, handoff: Handoff, desk: SessionKey) -> None:
    """Note where the team reads a hand-off."""
    sql.execute(
        "INSERT INTO handoff_desks VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        (handoff.id, desk.channel, desk.chat, desk.thread, handoff.person, handoff.at),
    )


def in_thread(sql: Sql, desk: SessionKey) -> int | None:
    """The hand-off that a thread was opened for."""
    query = "SELECT handoff FROM handoff_desks WHERE bot = ? AND chat = ? AND thread = ?"
    return next((id for (id,) in sql.execute(query, (desk.channel, desk.chat, desk.thread)).fetchall()), None)


def watched(sql: Sql) -> tuple[set[SessionKey], set[tuple[str, str]]]:
    """The conversations that are handed off, and the bots and chats in which the team has been told of any."""
    desks = sql.execute("SELECT DISTINCT bot, chat FROM handoff_desks").fetchall()
    return {handoff.place for handoff in select(sql, "ending = ''")}, {(bot, chat) for bot, chat in desks}


def declare(host: Host) -> None:
    """Give the store the tables."""
    host.store.declare("handoff", MIGRATIONS, TABLES)

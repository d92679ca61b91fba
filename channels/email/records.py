"""What the channel keeps in the store: its place in the mailbox, what replies need, and how many have gone out."""

from collections.abc import Sequence

from msgspec import Struct, structs

from sixgate.channels.email.headers import Headers
from sixgate.gateway import NOBODY, Migrations, Outgoing, Sql, Table

DAY_SECONDS = 86400
_KEPT_PER_PERSON = 500
_RESERVED_SECONDS = 3600
# Beside mails, `email_sent` has rows under these ids, with which no Message-ID starts.
_RESERVED = "reserved "
_TOLD = "told "

MIGRATIONS: Migrations = [
    [
        """CREATE TABLE email_positions (
            mailbox TEXT PRIMARY KEY,
            validity INTEGER NOT NULL,
            uid INTEGER NOT NULL,
            renumbered INTEGER NOT NULL,
            started INTEGER NOT NULL,
            latest INTEGER NOT NULL
        )""",
        """CREATE TABLE email_received (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            person TEXT NOT NULL,
            mail TEXT NOT NULL,
            thread TEXT NOT NULL,
            message_id TEXT NOT NULL,
            ancestors TEXT NOT NULL,
            subject TEXT NOT NULL,
            at INTEGER NOT NULL,
            UNIQUE (person, mail)
        )""",
        """CREATE TABLE email_sent (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            person TEXT NOT NULL,
            message_id TEXT NOT NULL,
            at INTEGER NOT NULL,
            UNIQUE (person, message_id)
        )""",
    ],
    [
        """CREATE TABLE email_fingerprints (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            person TEXT NOT NULL,
            message_id TEXT NOT NULL,
            fingerprints TEXT NOT NULL,
            at INTEGER NOT NULL,
            UNIQUE (person, message_id)
        )""",
    ],
]
TABLES = [
    Table("email_positions", NOBODY),
    Table("email_received", "person = ?1", contents=("subject",), lives="history"),
    Table("email_sent", "person = ?1", lives=DAY_SECONDS),
    Table("email_fingerprints", "person = ?1", lives="history"),
]


class Position(Struct, frozen=True):
    """How far a mailbox has been read. The unread mark cannot say, since a person may open a mail first."""

    validity: int
    """The server's UIDVALIDITY, which changes when it numbers the mails afresh."""
    uid: int
    """That of the last mail dealt with."""
    renumbered: int
    """Mails up to this UID were there when the numbers changed, so any of them may be old."""
    started: int
    """The Unix time of the first start."""
    latest: int
    """When the last mail dealt with arrived."""


class Parent(Struct, frozen=True):
    """The mail that a reply goes under."""

    subject: str
    message_id: str
    ancestors: str
    """Message-IDs, with spaces between them."""


def position(sql: Sql, mailbox: str) -> Position | None:
    query = "SELECT validity, uid, renumbered, started, latest FROM email_positions WHERE mailbox = ?"
    rows = sql.execute(query, (mailbox,)).fetchall()
    return Position(*rows[0]) if rows else None


def save_position(sql: Sql, mailbox: str, position: Position) -> None:
    sql.execute(
        """INSERT INTO email_positions VALUES (?1, ?2, ?3, ?4, ?5, ?6)
        ON CONFLICT (mailbox) DO UPDATE SET validity = ?2, uid = ?3, renumbered = ?4, latest = ?6""",
        (mailbox, *structs.astuple(position)),
    )


def note_received(sql: Sql, headers: Headers, thread: str, at: int) -> None:
    person = f"email:{headers.sender}"
    sql.execute(
        """INSERT INTO email_received (person, mail, thread, message_id, ancestors, subject, at)
        VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
        (person, headers.id, thread, headers.message_id, " ".join(headers.ancestors), headers.subject, at),
    )
    _keep_latest(sql, "email_received", person)


def note_fingerprints(sql: Sql, person: str, message_id: str, fingerprints: list[str], at: int) -> None:
    """Keep the fingerprints of a mail from or to a person."""
    sql.execute(
        """INSERT INTO email_fingerprints (person, message_id, fingerprints, at) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT (person, message_id) DO UPDATE SET fingerprints = ?3""",
        (person, message_id, " ".join(fingerprints), at),
    )
    _keep_latest(sql, "email_fingerprints", person)


def fingerprints_of_parent(sql: Sql, headers: Headers) -> list[str]:
    """Those of the mail that this one replies to, if it was from or to the same person."""
    if not headers.ancestors:
        return []
    query = "SELECT fingerprints FROM email_fingerprints WHERE person = ? AND message_id = ?"
    rows = sql.execute(query, (f"email:{headers.sender}", headers.ancestors[-1])).fetchall()
    return rows[0][0].split() if rows else []


def _keep_latest(sql: Sql, table: str, person: str) -> None:
    sql.execute(
        f"""DELETE FROM {table} WHERE person = ?1
        AND id <= (SELECT id FROM {table} WHERE person = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)""",
        (person, _KEPT_PER_PERSON),
    )


def thread_of_parent(sql: Sql, headers: Headers) -> str | None:
    """The thread of the mail that this one replies to, if the same person sent that."""
    if not headers.ancestors:
        return None
    query = "SELECT thread FROM email_received WHERE person = ? AND message_id = ? ORDER BY id LIMIT 1"
    rows = sql.execute(query, (f"email:{headers.sender}", headers.ancestors[-1])).fetchall()
    return rows[0][0] if rows else None


def parent_of(sql: Sql, reply: Outgoing) -> Parent | None:
    """The mail that a reply answers, or else the latest in its thread. What is sent outside threads starts afresh."""
    rows = sql.execute(
        """SELECT subject, message_id, ancestors FROM email_received
        WHERE person = ?1 AND (mail = ?2 OR (thread = ?3 AND thread <> '')) ORDER BY mail = ?2 DESC, id DESC LIMIT 1""",
        (f"email:{reply.session.chat}", reply.answers[-1] if reply.answers else "", reply.session.thread),
    ).fetchall()
    return Parent(*rows[0]) if rows else None


def reserve(sql: Sql, person: str, answering: str, now: int, most: int, keep: bool) -> bool:
    """Whether a reply to this message may go. With `keep`, no other mail can take its place in the day's count."""
    counted = _counted(sql, person, now)
    if _RESERVED + answering in counted:
        return True
    if len(counted) >= most:
        return False
    if keep:  # dated back, so that it soon lapses if no reply comes
        _add_sent(sql, person, _RESERVED + answering, now - DAY_SECONDS + _RESERVED_SECONDS)
    return True


def count_sent(sql: Sql, person: str, message_id: str, answers: Sequence[str], now: int, most: int) -> int | None:
    """Count a mail, once however often it is tried. Returns how many more may follow, or None if it may not go."""
    counted = _counted(sql, person, now)
    own = {message_id, *(_RESERVED + each for each in answers)}
    others = counted - own
    if len(others) >= most:
        return None
    for reservation in counted & own - {message_id}:
        sql.execute("DELETE FROM email_sent WHERE person = ? AND message_id = ?", (person, reservation))
    _add_sent(sql, person, message_id, now)
    return most - sum(not each.startswith(_RESERVED) for each in others) - 1


def may_tell_of_limit(sql: Sql, person: str, message_id: str, now: int) -> bool:
    """Whether this mail is the day's one notice to someone who has had all their others."""
    told = {each for each in _todays(sql, person, now) if each.startswith(_TOLD)}
    if told - {_TOLD + message_id}:
        return False
    _add_sent(sql, person, _TOLD + message_id, now)
    return True


def _counted(sql: Sql, person: str, now: int) -> set[str]:
    return {each for each in _todays(sql, person, now) if not each.startswith(_TOLD)}


def _todays(sql: Sql, person: str, now: int) -> list[str]:
    sql.lock(f"email {person}")
    rows = sql.execute("SELECT message_id FROM email_sent WHERE person = ? AND at > ?", (person, now - DAY_SECONDS))
    return [message_id for (message_id,) in rows]


def _add_sent(sql: Sql, person: str, message_id: str, at: int) -> None:
    sql.execute(
        """INSERT INTO email_sent (person, message_id, at) VALUES (?, ?, ?)
        ON CONFLICT (person, message_id) DO UPDATE SET at = excluded.at""",
        (person, message_id, at),
    )

"""Stored replies, for channels whose users fetch them instead of being sent them."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from sixgate.gateway import Host, Migrations, Sql, Table

# The default time is for rows that a migration brings in without one: their retention counts from the upgrade.
_CREATE = """CREATE TABLE mailbox_replies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recipient TEXT NOT NULL,
    chat TEXT NOT NULL DEFAULT '',
    key TEXT NOT NULL,
    at INTEGER NOT NULL DEFAULT ({now}),
    body BLOB NOT NULL
)"""
_MIGRATIONS: Migrations = [
    [
        {
            "sqlite": _CREATE.format(now="strftime('%s', 'now')"),
            "postgresql": _CREATE.format(now="date_part('epoch', now())"),
        },
        "CREATE INDEX mailbox_replies_by_recipient ON mailbox_replies (recipient, key)",
    ],
    [
        # People's ids, each between two line breaks.
        "ALTER TABLE mailbox_replies ADD COLUMN about TEXT NOT NULL DEFAULT ''",
        "CREATE INDEX mailbox_replies_about ON mailbox_replies (about) WHERE about > ''",
    ],
]
_THEIRS = """id IN (SELECT id FROM mailbox_replies WHERE recipient = ?1
    UNION SELECT id FROM mailbox_replies WHERE about > '' AND instr(about, '\n' || ?1 || '\n') > 0)"""
_TABLE = Table("mailbox_replies", _THEIRS, lives="history")
_NO_LIMIT = 2**31 - 1


class StoredReply(Struct, frozen=True):
    """One reply in a mailbox."""

    number: int
    """A later reply has a higher one."""
    key: str
    body: bytes


class Mailbox:
    """Keeps replies in the store, where they outlast a restart and every daemon can read them.

    A recipient is a person's id, such as `http:ops`. Their replies are erased with them, and after
    `retention.history_days`. The channel chooses each reply's key and encodes its body. Make the mailbox in the
    channel's factory, since it declares a table.
    """

    def __init__(self, host: Host) -> None:
        self._store = host.store
        self._now = host.now
        host.store.declare("mailbox", _MIGRATIONS, [_TABLE])

    async def put(
        self,
        recipient: str,
        bodies: Mapping[str, bytes],
        *,
        chat: str = "",
        keep: int | None = None,
        once: bool = False,
        about: Collection[str] = (),
    ) -> int:
        """Store each body under its key, all or none, and return the last one's number.

        With `keep`, only that many of the recipient's latest replies remain. With `once`, a key that is there already
        is passed over. `about` is the reply's own: it is erased with those people too.
        """
        people = "".join(f"\n{person}\n" for person in about)
        return await self._store.run(_insert, recipient, chat, bodies, people, int(self._now()), keep, once)

    async def find(self, recipient: str, key: str) -> bytes | None:
        """The body of the latest reply with this key."""
        found = await self._store.run(_select, "recipient = ? AND key = ?", (recipient, key), 1)
        return found[0].body if found else None

    async def read(self, recipient: str, *, chat: str = "", after: int = 0, most: int = _NO_LIMIT) -> list[StoredReply]:
        """The latest `most` of a chat's replies whose numbers are above `after`, oldest first."""
        return await self._store.run(_select, "recipient = ? AND chat = ? AND id > ?", (recipient, chat, after), most)

    async def remove(self, recipient: str, keys: Collection[str]) -> None:
        """Delete the replies with these keys. A key that is not there is passed over."""
        if keys:
            await self._store.run(_delete, recipient, keys)

    async def prune(self, platform: str, seconds: int) -> None:
        """Delete the replies to a platform's people that are older than `seconds`."""
        await self._store.persist(_delete_old, f"{platform}:", int(self._now()) - seconds)


def _insert(
    sql: Sql, recipient: str, chat: str, bodies: Mapping[str, bytes], about: str, at: int, keep: int | None, once: bool
) -> int:
    number = 0
    if once:
        sql.lock(f"mailbox {recipient}")
    for key, body in bodies.items():
        if once and _select(sql, "recipient = ? AND key = ?", (recipient, key), 1):
            continue
        [(number,)] = sql.execute(
            """INSERT INTO mailbox_replies (recipient, chat, key, at, body, about) VALUES (?, ?, ?, ?, ?, ?)
            RETURNING id""",
            (recipient, chat, key, at, body, about),
        ).fetchall()
    if keep is not None:
        sql.execute(
            """DELETE FROM mailbox_replies WHERE recipient = ?1
            AND id <= (SELECT id FROM mailbox_replies WHERE recipient = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)""",
            (recipient, keep),
        )
    return number


def _select(sql: Sql, condition: str, values: tuple[object, ...], most: int) -> list[StoredReply]:
    rows = sql.execute(
        f"SELECT id, key, body FROM mailbox_replies WHERE {condition} ORDER BY id DESC LIMIT ?", (*values, most)
    )
    return [StoredReply(*row) for row in reversed(rows.fetchall())]


def _delete(sql: Sql, recipient: str, keys: Collection[str]) -> None:
    for key in keys:
        sql.execute("DELETE FROM mailbox_replies WHERE recipient = ? AND key = ?", (recipient, key))


def _delete_old(sql: Sql, prefix: str, before: int) -> None:
    sql.execute("DELETE FROM mailbox_replies WHERE substr(recipient, 1, length(?1)) = ?1 AND at < ?2", (prefix, before))

"""One-time links, and the logins that they are traded for. The store has only their hashes."""

import secrets
lazy import hashlib

import msgspec
import trio
from msgspec import Struct

from sixgate.gateway import ApiError, Host, Migrations, SessionKey, Sql, Table

OWNER = "console:owner"
"""Whoever logs in with a link from `sixgate console`."""
NO_RIGHTS = "Your rights no longer cover the console."

_LINK_SECONDS = 600
_LOGIN_SECONDS = 12 * 3600
_REMEMBERED_SECONDS = 24 * 3600  # past its end, so that a dead link can still say why
_MOST_EACH = 50
_MIGRATIONS: Migrations = [
    ["CREATE TABLE console_tokens (digest BLOB PRIMARY KEY, kind TEXT NOT NULL, expires_at REAL NOT NULL)"],
    [
        "DROP TABLE console_tokens",
        """CREATE TABLE console_tokens (digest BLOB PRIMARY KEY, kind TEXT NOT NULL, expires_at REAL NOT NULL,
            person TEXT NOT NULL, holder BLOB NOT NULL)""",
    ],
]


class Holder(Struct, frozen=True):
    """Whom a link or a login is for."""

    person: str
    name: str
    session: SessionKey


class Logins:
    """Issues links and logins, and says whose they are. A token that is no good raises `ApiError` with the reason."""

    def __init__(self, host: Host) -> None:
        self._store = host.store
        self._now = host.now
        self._permissions = host.people.permissions
        table = Table("console_tokens", "person = ?1", key=("digest",), lives=_REMEMBERED_SECONDS, since="expires_at")
        host.store.declare("console", _MIGRATIONS, [table])

    async def new_link(self, holder: Holder) -> str:
        """The token of a new link."""
        return await self._issue("link", holder, _LINK_SECONDS)

    async def new_login(self, holder: Holder) -> str:
        """The token of a new login."""
        return await self._issue("login", holder, _LOGIN_SECONDS)

    async def spend_link(self, token: str) -> Holder:
        """Use a link up."""
        spend = "UPDATE console_tokens SET kind = 'used' WHERE digest = ? AND kind = 'link' AND expires_at > ?"
        values = (_digest(token), self._now())
        rows = await self._store.run(lambda sql: sql.execute(f"{spend} RETURNING holder", values).fetchall(), sync=True)
        if rows:
            return msgspec.json.decode(rows[0][0], type=Holder)
        match await self._store.run(_find, token):
            case ("used", _, _):
                raise ApiError(401, "This link has already been used. Each link works once.")
            case ("revoked", _, _):
                raise ApiError(401, NO_RIGHTS)
            case ("link", _, _):
                raise ApiError(401, "This link has expired. A link lasts ten minutes.")
        raise ApiError(401, "This link is incomplete, or too old to be known.")

    async def holder_of(self, token: str) -> Holder:
        """Whose login this is."""
        match await self._store.run(_find, token):
            case ("login", expires_at, holder) if expires_at > self._now():
                return msgspec.json.decode(holder, type=Holder)
            case ("revoked", _, _):
                raise ApiError(401, NO_RIGHTS)
            case ("login", _, _):
                raise ApiError(401, "Your login has expired. A login lasts twelve hours.")
        raise ApiError(401, "Your login has ended.")

    async def end(self, token: str) -> None:
        """End a login, if it has not ended already."""
        delete = "DELETE FROM console_tokens WHERE digest = ? AND kind = 'login'"
        await self._store.run(lambda sql: sql.execute(delete, (_digest(token),)), sync=True)

    async def holders(self) -> set[Holder]:
        """Everyone who has a login or an unused link."""
        select = "SELECT DISTINCT holder FROM console_tokens WHERE kind IN ('link', 'login') AND expires_at > ?"
        now = self._now()
        rows = await self._store.persist(lambda sql: sql.execute(select, (now,)).fetchall())
        return {msgspec.json.decode(holder, type=Holder) for (holder,) in rows}

    async def revoke(self, person: str) -> None:
        """End all of a person's logins and unused links, because they have lost their rights."""
        revoke = "UPDATE console_tokens SET kind = 'revoked' WHERE person = ? AND kind != 'used'"
        await self._store.run(lambda sql: sql.execute(revoke, (person,)), sync=True)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """A config may bring bans of its own."""
        if self._permissions.roster.banned:
            for holder in await self.holders():
                if self._permissions.is_banned(holder.person):
                    await self.revoke(holder.person)
        task_status.started()
        await trio.sleep_forever()

    async def _issue(self, kind: str, holder: Holder, seconds: float) -> str:
        token = secrets.token_hex(24)  # no character that Markdown could take for a mark
        row = (_digest(token), kind, self._now() + seconds, holder.person, msgspec.json.encode(holder))

        def insert(sql: Sql) -> None:
            sql.execute(
                """DELETE FROM console_tokens WHERE person = ?1 AND kind = ?2 AND digest NOT IN (SELECT digest
                    FROM console_tokens WHERE person = ?1 AND kind = ?2 ORDER BY expires_at DESC LIMIT ?3)""",
                (holder.person, kind, _MOST_EACH - 1),
            )
            sql.execute("INSERT INTO console_tokens VALUES (?, ?, ?, ?, ?)", row)

        await self._store.run(insert)
        return token


def _find(sql: Sql, token: str) -> tuple[str, float, bytes] | None:
    select = "SELECT kind, expires_at, holder FROM console_tokens WHERE digest = ?"
    rows = sql.execute(select, (_digest(token),)).fetchall()
    return (rows[0][0], rows[0][1], rows[0][2]) if rows else None


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()

"""`host.sessions`: what plugins and the CLI can do to stored sessions."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import batched

import trio
from msgspec import Struct, structs

from sixgate.gateway.access.links import Links
from sixgate.gateway.sessions.allowance import Allowance
from sixgate.gateway.sessions.eraser import ERASED, Eraser
from sixgate.gateway.sessions.transcripts import Transcripts
from sixgate.gateway.store import conversations, inbox, people, records
from sixgate.gateway.store.database import Database, Sql
from sixgate.gateway.store.file_store import FileStore
from sixgate.gateway.values.errors import SixgateError
from sixgate.gateway.values.history import Conversation, Exchange
from sixgate.gateway.values.messages import SessionKey
from sixgate.gateway.values.settings import RetentionSettings
from sixgate.gateway.values.timing import Backoff

_WAIT_FOR_TURN_SECONDS = 60
_NAMES_AT_ONCE = 500


class StoredSession(Struct, frozen=True):
    """A conversation in the store, without its messages."""

    id: int
    key: SessionKey
    """With the bot's own id as its channel."""
    owner: str
    active_at: int
    messages: int


class Sessions:
    """Stored conversations, their files, and all else that is kept of each person."""

    def __init__(self, store: Database, retention: RetentionSettings, links: Links, now: Callable[[], float]) -> None:
        self._store = store
        self._now = now
        self.files = FileStore(store, now)
        """The images and other files that history and replies refer to."""
        self.allowance = Allowance(store, links)
        """How much each person stores."""
        self.transcripts = Transcripts(store)
        """Lists, searches and transcripts across owners, for those who run the bot."""
        self._eraser = Eraser(store, self.files, retention, links, now)
        self.forgetters = self._eraser.forgetters
        """Each is called when a person is erased."""
        self.forgetters.append(self.allowance.forget)

    async def listed(self, *, owner: str = "", id: int = 0, limit: int = 100) -> list[StoredSession]:
        """The most recently active first."""
        return await self._store.run(_listed, owner, id, limit)

    async def names(self, ids: Iterable[str]) -> dict[str, str]:
        """What people (`platform:id`) and groups (`chat platform:id`) were last called. The unknown are left out.

        People choose their own names, so show one as text, and beside the id where it matters who someone is.
        """
        found: dict[str, str] = {}
        for batch in batched(set(ids), _NAMES_AT_ONCE, strict=False):
            found |= await self._store.run(people.names, batch)
        return found

    async def open(self, key: SessionKey, owner: str) -> int:
        """The id of a session, which is made if need be. The key's channel is a bot's own id."""
        return (await self._store.run(inbox.open_session, key.channel, key, owner, self._now()))[0]

    async def window(self, session: int) -> Conversation:
        """What a model still sees."""
        return await self._store.run(conversations.load, session)

    async def history(
        self, session: int, *, after: int = 0, last: int | None = None, limit: int = 200
    ) -> list[Exchange]:
        """A page of all that was ever said, from after an exchange's id; or the last so many exchanges."""
        return await self._store.run(_history, session, after, last, limit)

    async def written_in(self, bot: str, group: str, since: float, *, after: int = 0, limit: int) -> list[Exchange]:
        """A page of the exchanges that people began in all of a group's threads since a Unix time, oldest first.

        `bot` is the bot's own id, and `after` an exchange's. Members' own conversations are left out.
        """
        return await self._store.run(_written_in, bot, group, int(since), after, limit)

    async def turns(self, sessions: Sequence[int], limit: int = 50) -> list[records.Found]:
        """How these sessions' latest turns were answered, newest first."""
        return await self._store.run(records.latest, sessions, limit)

    async def edit(
        self, session: int, change: Callable[[Conversation], object], archive: Sequence[Exchange] = ()
    ) -> None:
        """Change a conversation between two of its turns. `archive` is stored ahead of it, out of the window."""
        backoff = Backoff(first=0.1, cap=2)
        with trio.move_on_after(_WAIT_FOR_TURN_SECONDS):
            while not await self._store.run(_edit, session, change, archive, self._now(), sync=True):
                await backoff.wait()
            return
        raise SixgateError(f"session {session} is in the middle of a turn; try again when that has ended")

    async def forget(self, person: str, *, by: str, at_once: bool = False) -> list[str]:
        """Erase what is kept of a person, and return their accounts and any end users, who are erased with them.

        A sponsor's end users are spared when `by` is the sponsor itself. `at_once` cleans the store's files now,
        however large they are.
        """
        return await self._eraser.forget(person, by, at_once)

    def hearing_erasures(self, listener: Callable[[str], object]) -> AbstractContextManager[None]:
        """Within this block, `listener` is given each person whom any daemon erases, to drop what memory holds of them.

        It is given an empty string if some may have been missed.
        """
        return self._store.hearing(ERASED, listener)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Run retention, and finish the erasures that were cut short."""
        await self._eraser.serve(task_status)


def _listed(sql: Sql, owner: str, id: int, limit: int) -> list[StoredSession]:
    condition, value = ("id = ?", id) if id else ("owner = ?" if owner else "owner != ?", owner)
    rows = sql.execute(
        f"""SELECT id, owner, active_at, received, channel, chat, thread, member FROM sessions
        WHERE {condition} ORDER BY active_at DESC, id DESC LIMIT ?""",
        (value, limit),
    )
    return [StoredSession(id, SessionKey(*key), owner, at, count) for id, owner, at, count, *key in rows]


def _history(sql: Sql, session: int, after: int, last: int | None, limit: int) -> list[Exchange]:
    page = f"session = ? AND id > ? ORDER BY id {'DESC' if last else ''} LIMIT ?"
    return sorted(conversations.select(sql, page, session, after, last or limit), key=lambda exchange: exchange.id)


def _written_in(sql: Sql, bot: str, group: str, since: int, after: int, limit: int) -> list[Exchange]:
    # The inner query sorts ids alone, so that only one page of messages is read.
    page = """id IN (
        SELECT exchanges.id FROM sessions JOIN exchanges ON session = sessions.id
        WHERE channel = ? AND chat = ? AND member = '' AND substr(owner, 1, 5) = 'chat '
        AND at >= ? AND exchanges.id > ? AND unasked = 0 AND sender NOT IN (SELECT person FROM erasures)
        ORDER BY exchanges.id LIMIT ?
    ) ORDER BY id"""
    return conversations.select(sql, page, bot, group, since, after, limit)


def _edit(
    sql: Sql, session: int, change: Callable[[Conversation], object], archive: Sequence[Exchange], now: float
) -> bool:
    if (epoch := conversations.take_idle(sql, session)) is None:
        return False
    conversation = conversations.load(sql, session)
    stored = {exchange.id for exchange in conversation.exchanges}
    change(conversation)
    # An id from elsewhere means nothing here, and could be another session's.
    conversation.exchanges = [
        each if each.id in stored else structs.replace(each, id=0) for each in conversation.exchanges
    ]
    new = [*(structs.replace(each, id=0) for each in archive), *conversations.unsaved(conversation)]
    sql.execute("UPDATE sessions SET active_at = ? WHERE id = ?", (int(now), session))
    for sender in {exchange.sender for exchange in new}:
        sql.execute("INSERT INTO speakers VALUES (?, ?) ON CONFLICT DO NOTHING", (sender, session))
    return conversations.save(sql, session, epoch, conversation, new)

"""Noticing that the bot was not listening for a while, also across a restart."""

from dataclasses import dataclass, field
from math import inf

import trio

from sixgate.channels.slack.events import Event
from sixgate.gateway import NOBODY, Host, Sql, Table

_MIGRATIONS = [
    ["CREATE TABLE slack_progress (bot TEXT PRIMARY KEY, heard INTEGER NOT NULL, ran INTEGER NOT NULL)"],
    ["ALTER TABLE slack_progress DROP COLUMN ran"],
]
_NOTE_SECONDS = 60
# Slack's own retries, of which the last comes after five minutes, cover a shorter silence.
_LONG_SECONDS = 150
# A dead socket takes time to notice, and Slack's clock is not ours.
_MARGIN_SECONDS = 120


@dataclass
class Gap:
    """A time whose messages may have been missed, and what has been read of it."""

    since: float
    until: float
    chats_read: set[str] = field(default_factory=set)
    threads_tried: set[tuple[str, str]] = field(default_factory=set)
    chats_searched: set[str] = field(default_factory=set)
    """For old threads with new replies."""
    ratings_read: set[tuple[str, str]] = field(default_factory=set)

    @property
    def outlasts_retries(self) -> bool:
        """Whether Slack may have given up on an event, which it does not over a quick restart."""
        return self.until - self.since > 2 * _MARGIN_SECONDS + _NOTE_SECONDS + _LONG_SECONDS

    def holds(self, event: Event) -> bool:
        return self.since <= event.sent_at <= self.until


class Gaps:
    """Keeps in the store the time up to which every message was heard, which stands still while a gap is open."""

    def __init__(self, host: Host) -> None:
        self.open: Gap | None = None
        self._host, self._bot = host, ""
        self._heard, self._listened_at = 0.0, -inf
        self._opened = trio.Event()
        host.store.declare("slack", _MIGRATIONS, [Table("slack_progress", NOBODY)])

    async def load(self, bot: str) -> None:
        """Call this before each attempt to listen."""
        now = self._host.now()
        known = await self._host.store.persist(_progress, bot)
        if not self._bot and known is None:  # what was written before the first start was not written to this daemon
            self._listened_at = now
        self._bot = bot
        self._heard = now if known is None else known
        await self._note()

    def listening(self) -> None:
        """Messages are arriving now. Opens a gap if they have not been for long."""
        now = self._host.now()
        if now - self._listened_at > _LONG_SECONDS:
            self.open = Gap(self._heard, now + _MARGIN_SECONDS)
            self._opened.set()
        self._listened_at = now

    async def keep_time(self) -> None:
        """Run while messages arrive. A store that is away stalls this, and so opens a gap, as sleep does."""
        while True:
            await trio.sleep(_NOTE_SECONDS)
            self.listening()
            await self._advance()

    async def next(self) -> Gap:
        while self.open is None:
            await self._opened.wait()
            self._opened = trio.Event()
        return self.open

    async def close(self, gap: Gap) -> None:
        if self.open is gap:  # otherwise a later one has taken its place
            self.open = None
            await self._advance()

    async def _advance(self) -> None:
        if self.open is None:
            self._heard = max(self._heard, self._listened_at - _MARGIN_SECONDS)
        await self._note()

    async def _note(self) -> None:
        await self._host.store.persist(_note_progress, self._bot, int(self._heard))


def _progress(sql: Sql, bot: str) -> int | None:
    rows = sql.execute("SELECT heard FROM slack_progress WHERE bot = ?", (bot,)).fetchall()
    return rows[0][0] if rows else None


def _note_progress(sql: Sql, bot: str, heard: int) -> None:
    sql.execute(
        """INSERT INTO slack_progress VALUES (?1, ?2) ON CONFLICT (bot) DO UPDATE
        SET heard = CASE WHEN slack_progress.heard > ?2 THEN slack_progress.heard ELSE ?2 END""",
        (bot, heard),
    )

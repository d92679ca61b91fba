"""`host.sessions.transcripts`: finding and reading anybody's conversations. The caller checks who may."""

import time
from collections.abc import Sequence

from sixgate.gateway.store.database import Database
from sixgate.gateway.values.text import folded
lazy from sixgate.gateway.store import finding, transcripts
lazy from sixgate.gateway.store.transcripts import EntryReader, ReasonReader, Stretch
lazy from sixgate.gateway.values.transcripts import (
    ConversationFilter,
    ConversationFlag,
    ListedConversation,
    Position,
    TextSearch,
    TranscriptPage,
)

_SEARCH_SECONDS = 0.15
_NO_ID_IS_HIGHER = 2**62


class Transcripts:
    """Lists, searches and transcripts of the stored conversations."""

    def __init__(self, store: Database) -> None:
        self._store = store
        self.flags: dict[str, ConversationFlag] = {}
        """By name. A plugin may add its own."""
        self.readers: list[EntryReader] = []
        """Each adds a plugin's entries to every transcript."""
        self.replaced_posts: set[str] = set()
        """The `source` of each kind of post that a reader shows in a better way."""
        self.reason_reader: ReasonReader | None = None
        """Set by the plugin that keeps the reasons for ratings."""

    async def people_like(self, written: str, platforms: Sequence[str], limit: int) -> list[str]:
        """For `ConversationFilter.people`: the ids that a text may be, and up to `limit` that have it in their name."""
        return await self._store.run_bulk(finding.people_like, written, platforms, limit)

    async def listed(
        self, wanted: ConversationFilter, *, before: tuple[int, int] | None = None, limit: int = 50
    ) -> list[ListedConversation]:
        """The most recently active first, from after the one with this `active_at` and `id`."""
        return await self._store.run(finding.listed, wanted, self.flags, before, limit)

    async def by_ids(self, ids: Sequence[int]) -> dict[int, ListedConversation]:
        """Those of the conversations that exist."""
        return {each.id: each for each in await self._store.run(finding.by_ids, ids)}

    async def flags_of(self, ids: Sequence[int]) -> dict[int, list[str]]:
        """The names of each conversation's flags."""
        flagged = {name: await self._store.run(finding.flagged, flag, ids) for name, flag in self.flags.items()}
        return {id: [name for name in flagged if id in flagged[name]] for id in ids}

    async def count_exchanges(self, ids: Sequence[int], most: int) -> dict[int, int]:
        """How many exchanges each one's transcript has, up to `most`. What the bot sent unasked counts as one."""
        return {id: await self._store.run(transcripts.count_exchanges, id, most) for id in ids}

    async def rating_reasons(self, session: int, turns: Sequence[int]) -> dict[tuple[int, str], str]:
        """What people gave as their reason for a bad rating, by the turn's number and the voter."""
        return await self._store.run(self.reason_reader, session, turns) if self.reason_reader and turns else {}

    async def page(
        self, session: int, position: Position | None = None, *, forward: bool = False, limit: int = 30
    ) -> TranscriptPage:
        """The entries before a position, or with `forward` those from it on. By default, the latest."""
        stretch = Stretch(session, position or transcripts.END, forward, limit)
        return await self._store.run(transcripts.page, stretch, self.readers, self.replaced_posts)

    async def search(self, text: str, wanted: ConversationFilter, *, below: int = 0, limit: int = 30) -> TextSearch:
        """Look for the exchanges that hold all the words, newest first, for a moment. `below` is an earlier `resume`.

        It reads the exchanges themselves. The index is hashed for each owner, and one across owners would undo that.
        """
        deadline = time.monotonic() + _SEARCH_SECONDS
        words = folded(text).split()
        sessions = await self._store.run(finding.few_sessions, wanted, self.flags)
        if not words or sessions == []:
            return TextSearch()
        total = TextSearch(resume=below or _NO_ID_IS_HIGHER)
        while total.resume and len(total.matches) < limit:
            room = limit - len(total.matches)
            batch = await self._store.run_bulk(
                finding.search_batch, words, wanted, self.flags, sessions, total.resume, room
            )
            total.matches += batch.matches
            total.exchanges += batch.exchanges
            total.back_to = batch.back_to or total.back_to
            total.resume = batch.resume
            if time.monotonic() > deadline:
                break
        return total

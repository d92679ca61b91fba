"""Making items of the hand-off plugin's hand-offs."""

from collections.abc import Callable, Sequence
from itertools import batched

from msgspec import structs

from sixgate.gateway import AssistantMessage, Host, Sql, TurnRecord
from sixgate.gateway.storage import memory_tables
from sixgate.plugins.handoff import Handoff, Handoffs, records
lazy from sixgate.plugins.reviews import items
lazy from sixgate.plugins.reviews.items import Details, Flag

_PAGE = 200
_MOST_PAGES = 25
_STORED_AT_ONCE = 20
_OVERLAP_SECONDS = 300  # another daemon may commit a hand-off a little after its time
_RELATED_SECONDS = 3600
_REASON_CHARACTERS = 1000


class HandoffItems:
    """Hand-offs are fetched when somebody looks, so that the hand-off plugin need not know of reviews."""

    def __init__(self, host: Host, details_of: Callable[[TurnRecord, str], Details]) -> None:
        self._host = host
        self._details_of = details_of
        is_loaded = "handoff" in host.config.registry.named("sixgate_sections")
        self._handoffs = host.shared(Handoffs) if is_loaded else None

    async def catch_up(self) -> None:
        """Add an item for each hand-off that has none."""
        for batch in batched(await self._missing(), _STORED_AT_ONCE, strict=False):
            made = [(handoff, question, await self._details(handoff, question)) for handoff, question in batch]
            await self._host.store.run_bulk(_add, made)

    async def _missing(self) -> list[tuple[Handoff, str]]:
        """Oldest first, so that a catch-up that is cut short leaves no hole behind the latest item."""
        if self._handoffs is None:
            return []
        store = self._host.store
        now = self._host.now()
        since = max(await store.run(items.latest_flag, "handoff") - _OVERLAP_SECONDS, now - items.KEPT_SECONDS)
        before = now + 1
        missing: dict[int, tuple[Handoff, str]] = {}
        for _ in range(_MOST_PAGES):
            page = await self._handoffs.between(since, before, limit=_PAGE)
            known = await store.run(items.known, [_origin(handoff) for handoff, _ in page])
            missing |= {handoff.id: (handoff, text) for handoff, text in page if _origin(handoff) not in known}
            if len(page) < _PAGE:
                break
            before = min(page[-1][0].at + 1, before - 1)
        return [missing[id] for id in sorted(missing)]

    async def _details(self, handoff: Handoff, question: str) -> Details:
        """Those of the person's last answered turn, if it came just before. Otherwise only what they wanted."""
        for found in await self._host.sessions.turns([handoff.session], limit=20):
            is_recent = 0 <= handoff.at - found.at <= _RELATED_SECONDS
            if is_recent and found.record.outcomes and found.record.sender == handoff.person:
                return self._details_of(found.record, await self._host.store.run(_answer, found.exchange or 0))
        channel = self._host.post.channel_of(handoff.place.channel) or handoff.address.partition(":")[0]
        place = structs.replace(handoff.place, channel=channel)
        agent = self._host.people.permissions.agent_for(place)
        group = "" if handoff.private else f"{channel}:{place.chat}"
        return self._details_of(TurnRecord(question, [], agent=agent, group=group), "")


def _origin(handoff: Handoff) -> str:
    return f"handoff {handoff.id}"


def _answer(sql: Sql, exchange: int) -> str:
    messages = [message for each in memory_tables.exchanges_by_id(sql, [exchange]) for message in each.messages]
    return next((each.text for each in reversed(messages) if isinstance(each, AssistantMessage)), "")


def _add(sql: Sql, made: Sequence[tuple[Handoff, str, Details]]) -> None:
    for handoff, question, details in made:
        # Its person may have been erased meanwhile, or someone else's look may have added it.
        if records.select(sql, "id = ?", handoff.id) and not items.known(sql, [_origin(handoff)]):
            reason = "" if question == details.question else question[:_REASON_CHARACTERS]
            flag = Flag("handoff", reason, handoff.person)
            items.add(sql, _origin(handoff), handoff.person, details, flag, handoff.at)

"""Compacting early, when a conversation has begun to repeat itself."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from sixgate.gateway import ContextStrategy, Exchange, Host, Room, Settings, Turn
from sixgate.plugins.context.window import pinned_tokens

_RECENT = 6  # exchanges
_EARLIEST = 0.5  # of the room
_CHARACTERS = 2000


class NoveltySettings(Settings, frozen=True):
    wraps: str = "summary"
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.3


class NoveltyAware:
    def __init__(self, settings: NoveltySettings, host: Host) -> None:
        self._inner: ContextStrategy = host.component("strategy", settings.wraps)
        self._threshold = settings.threshold

    async def compact(self, turn: Turn, room: Room) -> None:
        conversation, early = turn.conversation, int(room.tokens * _EARLIEST)
        worth_a_look = (
            conversation.tokens > early > pinned_tokens(conversation) and len(conversation.exchanges) > _RECENT
        )
        if worth_a_look and novelty(conversation.exchanges[-2 * _RECENT :]) < self._threshold:
            room = Room(room.model, early)
        await self._inner.compact(turn, room)


def novelty(exchanges: Sequence[Exchange]) -> float:
    """The share of the latest exchanges' pairs of words that no exchange before had."""
    seen: set[tuple[str, str]] = set()
    counts = []
    for exchange in exchanges:
        text = " ".join(message.text[:_CHARACTERS] for message in exchange.messages).lower()
        pairs = set(pairwise(re.findall(r"[\u3040-\u9fff]|\w+", text)))
        counts.append((len(pairs - seen), len(pairs)))
        seen |= pairs
    new, total = map(sum, zip(*counts[-_RECENT:], strict=True))
    return new / total if total else 1

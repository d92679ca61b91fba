"""Who spent most. That takes reading every person's usage, so it is counted in the background and kept a while."""

from dataclasses import dataclass

import trio

from sixgate.gateway import Host
lazy from sixgate.channels.console.overview.figures import start_of_last
lazy from sixgate.gateway import Spend

_SHOWN = 10
_PATIENCE_SECONDS = 0.1
_FRESH_SECONDS = 3
_REST_FACTOR = 50  # so that an open page takes a fiftieth of the store's time at most

type Spenders = list[tuple[str, Spend]]


@dataclass
class _Ranking:
    people: Spenders | None = None
    fresh_until: float = -float("inf")
    seconds: float = 0
    """How long the last count took. A page waits only for one that is likely to end in time."""
    counted: trio.Event | None = None
    """Present while a count is wanted or under way."""


class TopSpenders:
    """A service that ranks people when a page asks."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._rankings: dict[int, _Ranking] = {}
        self._ask, self._asked = trio.open_memory_channel[int](float("inf"))

    async def of_last(self, days: int) -> Spenders | None:
        """The latest ranking for so many days in UTC, or None while the first is being counted."""
        ranking = self._rankings.setdefault(days, _Ranking())
        if ranking.counted is None and trio.current_time() >= ranking.fresh_until:
            ranking.counted = trio.Event()
            self._ask.send_nowait(days)
            if ranking.seconds < _PATIENCE_SECONDS:
                with trio.move_on_after(_PATIENCE_SECONDS):
                    await ranking.counted.wait()
        return ranking.people

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        async for days in self._asked:
            ranking = self._rankings[days]
            began = trio.current_time()
            ranking.people = await self._host.people.spending.top_spenders(start_of_last(self._host, days), _SHOWN)
            ended = trio.current_time()
            ranking.seconds = ended - began
            ranking.fresh_until = ended + max(_FRESH_SECONDS, ranking.seconds * _REST_FACTOR)
            assert ranking.counted is not None
            ranking.counted.set()
            ranking.counted = None

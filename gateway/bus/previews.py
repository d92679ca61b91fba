"""Starting a channel's preview for the turns that are slow. One timer serves all, so a quick turn costs no task."""

import logging
from typing import Any

import trio

from sixgate.gateway.extend.channel import Channel
from sixgate.gateway.messages import SessionKey
from sixgate.gateway.turn.draft import Draft

log = logging.getLogger(__name__)


class Previews:
    def __init__(self, channel: Channel[Any]) -> None:
        self._channel = channel
        self._due: dict[Showing, float] = {}
        """In order of time, as every turn has the same delay."""
        self._timer = trio.lowlevel.ParkingLot()

    def showing(self, session: SessionKey, draft: Draft) -> "Showing":
        """A block during which the draft may be previewed. The preview has ended when the block has."""
        showing = Showing(self._due, session, draft)
        if self._channel.preview_after is not None:
            self._due[showing] = trio.current_time() + self._channel.preview_after
            self._timer.unpark()
        return showing

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            while True:
                while not self._due:
                    await self._timer.park()
                showing, due = next(iter(self._due.items()))
                await trio.sleep_until(due)
                if self._due.pop(showing, None) is not None:
                    showing.start(nursery, self._channel)


class Showing:
    def __init__(self, due: dict["Showing", float], session: SessionKey, draft: Draft) -> None:
        self._due, self._session, self._draft = due, session, draft
        self._running: tuple[trio.CancelScope, trio.Event] | None = None

    def start(self, nursery: trio.Nursery, channel: Channel[Any]) -> None:
        scope, ended = self._running = trio.CancelScope(), trio.Event()

        async def preview() -> None:
            try:
                with scope:
                    await channel.preview(self._session, self._draft)
            except Exception:
                log.exception("%s: the preview failed", self._session)
            finally:
                ended.set()

        nursery.start_soon(preview)

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *error: object) -> None:
        self._due.pop(self, None)
        if self._running:
            scope, ended = self._running
            scope.cancel()
            with trio.CancelScope(shield=True):
                await ended.wait()

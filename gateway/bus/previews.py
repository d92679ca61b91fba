"""Starting a channel's preview for the turns that are slow. One timer serves all, so a quick turn costs no task."""

import logging
from contextlib import suppress
from typing import Any

import trio

from sixgate.gateway.bus.channel import Channel
from sixgate.gateway.pipeline.draft import Draft
from sixgate.gateway.store import turns
from sixgate.gateway.store.database import Database
from sixgate.gateway.values.errors import StoreError
from sixgate.gateway.values.messages import Incoming
from sixgate.gateway.values.secrets import Redactor

log = logging.getLogger(__name__)


class TurnPreview:
    """The `Preview` that a channel is given."""

    def __init__(self, store: Database, redact: Redactor, claim: turns.Claim, message: Incoming, draft: Draft) -> None:
        self.message, self.draft, self.shown_as = message, draft, claim.preview
        self._store = store
        self._redact = redact
        self._lease = claim.lease

    @property
    def text(self) -> str:
        return self.draft.redacted(self._redact)

    async def remember(self, shown_as: str) -> None:
        self.shown_as = shown_as
        with suppress(StoreError):  # it matters only after a crash
            await self._store.run(turns.note_preview, self._lease, shown_as)


class Previews:
    """Starts one channel's previews when their turns have become slow."""

    def __init__(self, channel: Channel[Any]) -> None:
        self._channel = channel
        self._due: dict[Showing, float] = {}
        """In order of time, as every turn has the same delay."""
        self._timer = trio.lowlevel.ParkingLot()

    def showing(self, preview: TurnPreview) -> Showing:
        """A block during which the turn may be previewed. The preview has ended when the block has."""
        showing = Showing(self._due, preview)
        if self._channel.preview_after is not None and not preview.message.unprompted:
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
    """The block during which a turn may be previewed."""

    def __init__(self, due: dict[Showing, float], preview: TurnPreview) -> None:
        self._due, self._preview = due, preview
        self._running: tuple[trio.CancelScope, trio.Event] | None = None

    def start(self, nursery: trio.Nursery, channel: Channel[Any]) -> None:
        scope, ended = self._running = trio.CancelScope(), trio.Event()

        async def show() -> None:
            try:
                with scope:
                    await channel.preview(self._preview)
            except Exception:
                log.exception("%s: the preview failed", self._preview.message.session)
            finally:
                ended.set()

        nursery.start_soon(show)

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *error: object) -> None:
        self._due.pop(self, None)
        if self._running:
            scope, ended = self._running
            scope.cancel()
            with trio.CancelScope(shield=True):
                await ended.wait()

"""The reply so far."""

import trio


class Draft:
    """Holds all that a turn has streamed, so a reader that falls behind loses nothing and slows nobody."""

    def __init__(self) -> None:
        self.version = 0
        """Grows with every change."""
        self.activity = ""
        """The tools that are running, if any."""
        self._kept: list[str] = []
        self._streaming: list[str] = []
        self._readers: trio.lowlevel.ParkingLot | None = None

    @property
    def text(self) -> str:
        """Grows at its end, except that a retry takes back what the failed call wrote."""
        return "\n\n".join(filter(None, (*self._kept, self.unfinished)))

    @property
    def unfinished(self) -> str:
        """What the model call in progress has written."""
        self._streaming[:] = ["".join(self._streaming)]  # so that the next reading joins only what is new
        return self._streaming[0].lstrip()

    async def changed(self, since: int) -> int:
        """Wait until the version is past `since`, and return it."""
        if self._readers is None:
            self._readers = trio.lowlevel.ParkingLot()
        await trio.lowlevel.checkpoint()
        while self.version <= since:
            await self._readers.park()
        return self.version

    def write(self, delta: str) -> None:
        self._streaming.append(delta)
        self._announce()

    def settle(self, text: str) -> None:
        """End a model call: `text` replaces whatever it streamed."""
        self._kept.append(text.strip())
        self._streaming.clear()
        self._announce()

    def show_activity(self, activity: str) -> None:
        self.activity = activity
        self._announce()

    def _announce(self) -> None:
        self.version += 1
        if self._readers is not None:
            self._readers.unpark_all()

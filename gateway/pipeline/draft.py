"""The reply so far."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import trio

from sixgate.gateway.pipeline.outside import OutsideText
from sixgate.gateway.values.secrets import Redactor
from sixgate.gateway.values.text import valid_unicode
lazy from sixgate.gateway.pipeline.links import LinkFilter, with_links_shown


class Draft:
    """Holds all that a turn has streamed, so a reader that falls behind loses nothing and slows nobody."""

    def __init__(self, *, unseen: bool = False) -> None:
        self.unseen = unseen
        """It is for a call beside the conversation, such as a summary, whose text no event carries."""
        self.watched = False
        """Set by a reader that shows each token as it comes. Otherwise the text grows a few times a second."""
        self.version = 0
        """Grows with every change."""
        self.activity = ""
        """The tools that are running, if any."""
        self._running: list[str] = []
        self._questions = 0
        self._kept: list[str] = []
        self._streaming: list[str] = []
        self._readers: trio.lowlevel.ParkingLot | None = None
        self._outside: OutsideText | None = None
        self._links: LinkFilter | None = None
        self._revisions: list[Callable[[str, bool], str]] = []
        self._last_revisions: list[Callable[[str, bool], str]] = []
        self._filtered = ""
        """What `_links` has been given of the model call in progress."""

    def guard_links(self, outside: OutsideText) -> None:
        """While outside text is in view, show where a link leads, unless its address was supplied."""
        self._outside = outside

    def revise(self, revision: Callable[[str, bool], str], *, last: bool = False) -> None:
        """Pass the model's text through a function, which is also told whether the text is finished.

        What it returns must only grow as the text does, and must stay the same if it is passed through again.
        One that is `last` sees what the others have made of the text.
        """
        (self._last_revisions if last else self._revisions).append(revision)

    def fit_to_show(self, text: str) -> str:
        """A finished text of the model's, with its links as this draft would show them."""
        text = self._revised(text, finished=True)
        outside = self._outside
        return with_links_shown(text, outside.supplies) if outside and outside.in_view else text

    @property
    def text(self) -> str:
        """Grows at its end, except that a retry takes back what the failed call wrote."""
        written = self._revised(self._written(), finished=False) if self._streaming else ""
        links = self._filter(written)
        return "\n\n".join(filter(None, (*self._kept, links.shown if links else written)))

    def redacted(self, redact: Redactor) -> str:
        """`text` without secrets. While the model is writing, an ending that may become one is held back too."""
        text = valid_unicode(self.text)
        return redact.growing(text) if any(self._streaming) else redact(text)

    @property
    def unfinished(self) -> str:
        """What the model call in progress has written."""
        return self.fit_to_show(self._written()) if self._streaming else ""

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
        text = self._revised(text.strip(), finished=True)
        links = self._filter(text.strip())
        self._kept.append(links.close() if links else text.strip())
        self._links = None
        self._streaming.clear()
        self._announce()

    def clear(self) -> None:
        """Take back what earlier model calls wrote."""
        self._kept.clear()
        self._announce()

    def show_activity(self, activity: str) -> None:
        self.activity = activity
        self._announce()

    @contextmanager
    def running(self, tool: str) -> Iterator[None]:
        """Around a tool's call, once it has every approval that it needs."""
        self._running.append(tool)
        self._show_running()
        try:
            yield
        finally:
            self._running.remove(tool)
            self._show_running()

    @property
    def is_asking(self) -> bool:
        """Whether a call waits for approval. `activity` does not name that call."""
        return self._questions > 0

    @contextmanager
    def asking(self) -> Iterator[None]:
        """Around the wait for a person's answer."""
        self._questions += 1
        self._announce()
        try:
            yield
        finally:
            self._questions -= 1
            self._announce()

    def _show_running(self) -> None:
        self.show_activity(", ".join(dict.fromkeys(self._running)))

    def _written(self) -> str:
        self._streaming[:] = ["".join(self._streaming)]  # so that the next reading joins only what is new
        return self._streaming[0].lstrip()

    def _revised(self, text: str, *, finished: bool) -> str:
        for revision in (*self._revisions, *self._last_revisions):
            text = revision(text, finished).lstrip()
        return text

    def _filter(self, written: str) -> LinkFilter | None:
        """The filter for the model call in progress, brought up to date. None while no outside text is in view."""
        if not (self._outside and self._outside.in_view):
            return None
        written = written.rstrip()  # as it will be when it is settled
        if self._links is None or not written.startswith(self._filtered):
            self._links = LinkFilter(self._outside.supplies, "".join(f"{text}\n\n" for text in self._kept if text))
            self._filtered = ""
        self._links.feed(written[len(self._filtered) :])
        self._filtered = written
        return self._links

    def _announce(self) -> None:
        self.version += 1
        if self._readers is not None:
            self._readers.unpark_all()

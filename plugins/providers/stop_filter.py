"""Ends a streamed reply at a stop sequence, for the models that take none."""

from collections.abc import Iterable


class StopFilter:
    """Passes text on up to the first stop sequence. It holds back an ending that may be the start of one."""

    def __init__(self, stops: Iterable[str]) -> None:
        self.found = ""
        """The sequence at which the text ended, if it has."""
        self._stops = [stop for stop in stops if stop]
        self._held = ""

    def feed(self, text: str) -> str:
        """The part of the text so far that can now be shown."""
        if self.found:
            return ""
        text = self._held + text
        # The first to be complete wins, as it would if the model were stopped there.
        ends = [(text.index(stop) + len(stop), text.index(stop), stop) for stop in self._stops if stop in text]
        if ends:
            _, start, self.found = min(ends)
            self._held = ""
            return text[:start]
        longest = max(map(len, self._stops), default=1)
        sure = max(len(text) - longest + 1, 0)
        self._held = text[sure:]
        return text[:sure]

    def close(self) -> str:
        """What was held back when the reply ended."""
        return self._held

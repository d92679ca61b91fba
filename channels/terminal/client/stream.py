"""A reply on its way to the screen.

Only what fits on the screen can be redrawn. So when a draft outgrows it, its finished blocks are printed for good and
never rendered again, which also keeps the work for each update bounded.
"""

import re
from typing import NamedTuple

from sixgate.channels.kit.parsing import parse
from sixgate.channels.terminal.client.styling import Styler
from sixgate.channels.terminal.wire import Progress

LONGEST_REDRAW = 8000  # characters; a longer block that cannot be cut is previewed by its end, without styles
ROWS_FOR_PROMPT = 3
STARTING_AGAIN = "(That was taken back. The reply starts again.)"

_FENCE = re.compile(rb"(```+|~~~+) *[\w+#.-]*")


class Cut(NamedTuple):
    at: int
    reopen: str = ""
    """The fence that the rest must begin with, after a cut inside code."""
    between_blocks: bool = False


class Stream:
    """Each method returns lines to print for good; `live` goes below them, until the next call."""

    def __init__(self, styler: Styler) -> None:
        self.live: list[str] = []
        self._styler = styler
        self._text = ""
        self._printed = 0
        self._reopen = ""
        self._next_try = 0  # the tail's length at which to look for a cut again

    def update(self, progress: Progress) -> list[str]:
        lines = self._revise(self._text[: progress.keep] + progress.text)
        # The model has paused, and a tool's question belongs below its words.
        if progress.activity or progress.is_asking:
            return lines + self.flush()
        rows = max(self._styler.console.height - ROWS_FOR_PROMPT, 1)
        self.live = self._preview()
        if len(self.live) > rows and len(self._tail()) >= self._next_try:
            lines += self._print_finished()
            self.live = self._preview()
        self.live = self.live[-rows:]
        return lines

    def finish(self, answer: str) -> list[str]:
        return self._revise(answer) + self.flush()

    def flush(self) -> list[str]:
        lines = [*self._styler.markdown(self._tail()), ""] if self._text[self._printed :].strip() else []
        self._move_on(len(self._text.rstrip()))
        self.live = []
        return lines

    def _revise(self, text: str) -> list[str]:
        shown, self._text = self._text[: self._printed].rstrip(), text
        if text.startswith(shown):
            return []
        self._move_on(0)
        return ["", *self._styler.plain(STARTING_AGAIN, "dim"), ""]

    def _tail(self) -> str:
        return self._reopen + self._text[self._printed :]

    def _preview(self) -> list[str]:
        tail = self._tail()
        if len(tail) > LONGEST_REDRAW:
            return self._styler.plain(tail[-LONGEST_REDRAW:])
        return self._styler.markdown(tail) if tail.strip() else []

    def _print_finished(self) -> list[str]:
        tail = self._tail()
        cut = last_cut(tail)
        if not tail[len(self._reopen) : cut.at].strip():
            self._next_try = len(tail) * 5 // 4
            return []
        self._move_on(self._printed + cut.at - len(self._reopen), cut.reopen)
        return self._styler.markdown(tail[: cut.at]) + [""] * cut.between_blocks

    def _move_on(self, printed: int, reopen: str = "") -> None:
        self._printed, self._reopen, self._next_try = printed, reopen, 0


def last_cut(markdown: str) -> Cut:
    """The last start of a block, list item or line of code, outside any other: what precedes it cannot change."""
    source = markdown[: markdown.rfind("\n") + 1].encode()  # half a line may yet turn out to be something else
    cut, depth, fence = Cut(0), 0, None
    for kind, name, _, start, end in parse(source):
        if kind == "Start" and depth == 0:
            cut = Cut(start, between_blocks=True)
            fence = _FENCE.match(source, start) if name == "CodeBlock" else None
        elif kind == "Start" and depth == 1 and name == "Item" and start > cut.at:
            cut = Cut(start)
        elif (
            fence
            and name == "Text"
            and (last_line := source.rfind(b"\n", start, start + len(source[start:end].rstrip()))) > start
        ):
            cut = Cut(last_line + 1, fence[0].decode() + "\n")
        depth += (kind == "Start") - (kind == "End")
    return cut._replace(at=len(source[: source.rfind(b"\n", 0, cut.at) + 1].decode()))

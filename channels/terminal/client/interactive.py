"""The conversation on the screen."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import trio
from rich.console import Console

from sixgate.channels.terminal.client.editor import PROMPT, Editor
from sixgate.channels.terminal.client.escapes import harmless
from sixgate.channels.terminal.client.link import Link
from sixgate.channels.terminal.client.stream import Stream
from sixgate.channels.terminal.client.styling import Styler
from sixgate.channels.terminal.wire import Delivery, Ended, Progress
from sixgate.gateway import Outgoing, Refused

GREETING = "/help lists commands, Ctrl-C stops a reply, Ctrl-D leaves."
EARLIER = "In reply to an earlier message:"
_STYLES = {"answer": "", "notice": "yellow", "failure": "red"}


class Chat:
    def __init__(self, link: Link, history: Path) -> None:
        self._link = link
        self._styler = Styler(Console())
        self._editor = Editor(history, on_line=self._say, on_interrupt=self._interrupt, on_leave=self._leave)
        self._streams: dict[str, Stream] = {}
        self._activity = ""
        self._is_asking = False
        self._leaving = False
        self._open = trio.CancelScope()

    async def run(self) -> None:
        with self._open:
            async with trio.open_nursery() as nursery:
                await nursery.start(self._edit)
                self._show(self._styler.plain(f"Sixgate, session “{self._link.session}”.\n{GREETING}\n", "dim"))
                with _logging_to(lambda text: self._editor.print(self._styler.plain(text.rstrip(), "dim"))):
                    while True:
                        self._take(await self._link.receive())

    async def _edit(self, task_status: trio.TaskStatus[None]) -> None:
        await self._editor.run(task_status)
        self._open.cancel()

    def _take(self, update: Progress | Delivery | Ended) -> None:
        match update:
            case Progress():
                if update.id not in self._streams:
                    self._streams[update.id] = Stream(self._styler)
                self._activity = harmless(update.activity)
                self._is_asking = update.is_asking
                self._show(self._streams[update.id].update(update))
            case Ended():
                stream = self._settle(update.id)
                self._show(stream.flush() if stream else [])
            case Delivery():
                self._show(self._reply(update.outgoing))
                self._link.confirm(update)

    def _reply(self, reply: Outgoing) -> list[str]:
        own = [asked for asked in reply.answers if asked in self._link.unanswered]
        lines = self._styler.plain(EARLIER, "dim") if reply.answers and not own else []
        for stream in filter(None, map(self._settle, own)):
            if reply.kind == "answer":
                return stream.finish(reply.text)
            lines += stream.flush()
        return [*lines, *self._styler.markdown(reply.text, _STYLES[reply.kind]), ""]

    def _settle(self, message_id: str) -> Stream | None:
        self._link.unanswered.pop(message_id, None)
        if stream := self._streams.pop(message_id, None):
            self._activity = ""
            self._is_asking = False
        return stream

    def _say(self, text: str) -> None:
        if text.strip():
            lines = self._styler.plain(PROMPT + text.replace("\n", "\n" + " " * len(PROMPT)), "bold")
            try:
                self._link.say(text)
            except Refused as refusal:
                lines = self._styler.plain(str(refusal), _STYLES["failure"])
            self._show([*lines, ""])

    def _interrupt(self) -> None:
        self._link.stop()
        self._show([])

    def _leave(self) -> None:
        if self._leaving:
            self._open.cancel()
        self._leaving = True
        self._show([])

    def _show(self, lines: list[str]) -> None:
        live = [line for stream in self._streams.values() for line in stream.live]
        self._editor.show(lines, live, self._status())
        if self._leaving and not self._link.unanswered:
            self._open.cancel()

    def _status(self) -> str:
        if not self._link.unanswered:
            return ""
        if self._link.stopping:
            return "Stopping…"
        if self._leaving:
            return "Leaving after this reply… (Ctrl-D leaves now)"
        if self._is_asking:
            return "Waiting for approval… (Ctrl-C stops)"
        return f"Running {self._activity}… (Ctrl-C stops)" if self._activity else "Answering… (Ctrl-C stops)"


class _LogStream:
    def __init__(self, write: Callable[[str], None]) -> None:
        self.write = write


@contextmanager
def _logging_to(write: Callable[[str], None]) -> Iterator[None]:
    """A gateway in this process logs to the same terminal, which would tear the prompt."""
    handlers = [
        handler
        for handler in logging.getLogger().handlers
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stderr and sys.stderr.isatty()
    ]
    for handler in handlers:
        handler.setStream(_LogStream(write))
    try:
        yield
    finally:
        for handler in handlers:
            handler.setStream(sys.stderr)

"""The log on stderr."""

import json
import logging
import os
import sys
import traceback
from collections.abc import Iterator

import trio

from sixgate.gateway.values.events import WORKING_ON, Events
from sixgate.gateway.values.loggable import is_debugging, loggable
from sixgate.gateway.values.secrets import redacted
from sixgate.gateway.values.settings import GatewaySettings

log = logging.getLogger("sixgate.events")


_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}  # syslog's; anything higher is 3


class _Formatter(logging.Formatter):
    def __init__(self, style: str) -> None:
        super().__init__(datefmt="%Y-%m-%d %H:%M:%S")
        self._kind = style

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        if error and not is_debugging():
            record.exc_text = "".join(_traceback_lines(error, set())).rstrip()
        text, (session, turn) = redacted(super().format(record)), WORKING_ON.get() or ("", "")
        if self._kind == "json":
            fields = {"time": record.created, "level": record.levelname.lower(), "logger": record.name, "message": text}
            return json.dumps(fields | ({"session": str(session), "turn": turn} if turn else {}))
        if turn:
            text = f"{session} turn {turn}: {text.removeprefix(f'{session}: ')}"
        priority = f"<{_PRIORITIES.get(record.levelno, 3)}>" if self._kind == "journal" else ""
        start = priority or f"{self.formatTime(record, self.datefmt)} {record.levelname} "
        # Indented, a line break in a provider's or a user's text cannot pass for a record of its own.
        return start + text.replace("\x1b", "\\x1b").replace("\r", "\\r").replace("\n", f"\n{priority}    ")


def _traceback_lines(error: BaseException, seen: set[int]) -> Iterator[str]:
    """Python's own traceback has each error's text, which can be whatever a person sent."""
    if id(error) in seen:
        return
    seen.add(id(error))
    cause = error.__cause__ if error.__suppress_context__ else error.__context__
    if cause:
        yield from _traceback_lines(cause, seen)
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    yield f"{loggable(error)}\n"
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from _traceback_lines(member, seen)


def to_stderr(style: str = "text") -> None:
    status = os.fstat(sys.stderr.fileno())
    is_journal = os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("journal" if is_journal and style == "text" else style))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)


def configure(settings: GatewaySettings) -> None:
    to_stderr(settings.log_format)
    logging.getLogger("sixgate").setLevel(settings.log_level.upper())


async def log_events(events: Events) -> None:
    while True:
        while not log.isEnabledFor(logging.DEBUG):  # a reload can change it
            await trio.sleep(5)
        with events.subscribe() as subscription:
            async for event in subscription:
                took = "" if event.duration_us is None else f" in {event.duration_us / 1000:.1f} ms"
                log.debug(
                    "%s turn %s: %s %s %s%s %s",
                    event.session,
                    event.turn,
                    event.scope,
                    event.component,
                    event.type,
                    took,
                    event.detail,
                )

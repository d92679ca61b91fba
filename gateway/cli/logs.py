"""The log on stderr."""

import logging

from sixgate.gateway.events import Events
from sixgate.gateway.secrets import redacted

log = logging.getLogger("sixgate.events")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Indented, a line break in a provider's or a user's text cannot pass for a record of its own.
        return redacted(super().format(record)).replace("\x1b", "\\x1b").replace("\r", "\\r").replace("\n", "\n    ")


def to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])


def set_level(level: str) -> None:
    logging.getLogger("sixgate").setLevel(level.upper())


async def log_events(events: Events) -> None:
    if log.isEnabledFor(logging.DEBUG):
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

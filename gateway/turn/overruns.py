"""Remembering which models have been billed for more output than their request allowed."""

import logging

from sixgate.gateway.values.cache import Cache

log = logging.getLogger(__name__)

_REMEMBERED = 10_000
_REMEMBER_SECONDS = 86400
_ANYONE = ""


class Overruns:
    """The output tokens of the longest such call in the last day, for each model and for each sender."""

    def __init__(self) -> None:
        self._longest: Cache[tuple[str, str], int] = Cache(_REMEMBERED, seconds=_REMEMBER_SECONDS)

    def longest(self, model: str, sender: str = _ANYONE) -> int:
        """0 for a model that has kept to its requests."""
        return self._longest.get((model, sender)) or 0

    def note(self, model: str, sender: str, *, allowed: int, billed: int) -> None:
        """Learn from a call. All of its output is remembered, since asking for less may not make the next shorter."""
        if billed <= allowed:
            return
        if not self.longest(model):
            log.warning("%s billed %d output tokens of %d allowed, so it can pass a cap", model, billed, allowed)
        for whose in (sender, _ANYONE):
            if billed >= self.longest(model, whose):
                self._longest.put((model, whose), billed)

"""Waking other threads between trio's batches of tasks, and not in the middle of one.

A thread that is woken at once competes for the interpreter's lock, and gets its work a piece at a time. One that is
woken afterwards gets all that the batch had for it, so that a busy store makes a quarter as many commits.
"""

import logging
from collections.abc import Callable

import trio

log = logging.getLogger(__name__)


class _Wakeups(trio.abc.Instrument):
    def __init__(self) -> None:
        self.waiting: list[Callable[[], object]] = []

    def before_io_wait(self, timeout: float) -> None:
        """Trio calls this after every batch, even if more tasks are ready."""
        while self.waiting:
            try:
                self.waiting.pop()()
            except Exception:  # trio would drop the instrument, and no thread would be woken again
                log.exception("a thread could not be woken")


_wakeups = trio.lowlevel.RunVar[_Wakeups | None]("wakeups", default=None)


def wake_soon(wake: Callable[[], object]) -> None:
    """Call a function that wakes another thread, once the present batch of tasks has run."""
    wakeups = _wakeups.get()
    if wakeups is None:
        wakeups = _Wakeups()
        _wakeups.set(wakeups)
        trio.lowlevel.add_instrument(wakeups)
    wakeups.waiting.append(wake)

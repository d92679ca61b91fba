"""Reading many trickling responses on one shared tick, as waking for each token costs far more than the token."""

import asyncio
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import aiohttp

# With the time to finish the turns that end on one tick, this keeps a reply's delay within 100 ms.
TICK_SECONDS = 0.07
# A response is read as it comes until it has passed both of these, so that a short one gains no delay.
PROMPT_READS = 20
PROMPT_SECONDS = 0.5
_BATCH_BYTES = 2**15
# The reader, on the other thread, is woken less often still. That delays no reply, as the end wakes it at once.
WAKE_SECONDS = 0.4
PROMPT_WAKES = 3


class Ticker:
    """Keeps sockets from waking the asyncio loop until the next tick. Its methods run on that loop.

    It raises the socket's low-water mark. Pausing the transport would do less, since a paused TLS transport still
    wakes for each record. The mark also lets a full batch or a closed connection through at once.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._held: set[socket.socket] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._wakes: set[Callable[[], None]] = set()

    def hold(self, sock: socket.socket) -> None:
        """Let what arrives gather until the next tick."""
        self._held.add(sock)
        _set_low_water(sock, _BATCH_BYTES)
        if self._timer is None:
            self._timer = self._loop.call_later(TICK_SECONDS, self._tick)

    def release(self, sock: socket.socket) -> None:
        """End a hold early, if there is one."""
        if sock in self._held:
            self._held.remove(sock)
            _set_low_water(sock, 1)

    def wake_later(self, wake: Callable[[], None]) -> None:
        """Call it along with all the others, so that their readers share one crossing."""
        if not self._wakes:
            self._loop.call_later(WAKE_SECONDS, self._wake_all)
        self._wakes.add(wake)

    def _wake_all(self) -> None:
        while self._wakes:
            self._wakes.pop()()

    def _tick(self) -> None:
        self._timer = None
        while self._held:
            _set_low_water(self._held.pop(), 1)


class Batching:
    """Decides when one response is read, and when its reader is woken."""

    def __init__(self, ticker: Ticker, response: aiohttp.ClientResponse, wake: Callable[[], None]) -> None:
        self._ticker, self._response, self._wake_reader = ticker, response, wake
        self._reads = 0
        self._first_read_at = self._woken_at = 0.0
        self._socket: socket.socket | None = None

    def after_read(self, *, urgent: bool) -> None:
        """Wake the reader now or later, and hold the socket if the response has become a long one."""
        now = time.monotonic()
        self._reads += 1
        if self._reads == 1:
            self._first_read_at = now
        # What follows a silence is passed on at once, as the reader may be about to give up.
        if urgent or self._reads <= PROMPT_WAKES or now - self._woken_at > WAKE_SECONDS:
            self._wake()
        else:
            self._ticker.wake_later(self._wake)
        if not urgent and self._reads >= PROMPT_READS and now - self._first_read_at >= PROMPT_SECONDS:
            self._hold()

    def _wake(self) -> None:
        self._woken_at = time.monotonic()
        self._wake_reader()

    def _hold(self) -> None:
        connection = self._response.connection
        if connection is None or connection.transport is None:
            return  # the body has ended, and the socket may be serving another request
        if self._socket is None:
            self._socket = connection.transport.get_extra_info("socket")
            self._response.content.on_eof(partial(self._ticker.release, self._socket))  # as it rejoins the pool
        self._ticker.hold(self._socket)


def _set_low_water(sock: socket.socket, size: int) -> None:
    with suppress(OSError, ValueError):  # it has closed, which its reader finds out
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)

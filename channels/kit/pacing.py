"""Keeping sends within a platform's flood limits."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import trio

FIRST_SWEEP = 256  # chats remembered before idle ones are first looked for


class Rate(NamedTuple):
    messages: int
    seconds: float
    shared_by: Callable[[], int] | None = None
    """How many daemons divide this rate between them."""


class _Window:
    """The latest sends that one rate counts."""

    def __init__(self, rate: Rate) -> None:
        self._rate = rate
        self.sends: deque[float] = deque(maxlen=rate.messages)

    @property
    def seconds(self) -> float:
        return self._rate.seconds * (self._rate.shared_by() if self._rate.shared_by else 1)

    def opens_at(self) -> float:
        return self.sends[0] + self.seconds if len(self.sends) == self.sends.maxlen else -math.inf

    def has_spare(self, now: float) -> bool:
        half = max((self.sends.maxlen or 0) // 2, 1)
        return len(self.sends) < half or self.sends[-half] + self.seconds <= now


class _Chat:
    def __init__(self) -> None:
        self.windows: list[_Window] = []
        self.held_until = -math.inf
        self.queue = trio.StrictFIFOLock()

    def opens_at(self) -> float:
        return max([self.held_until, *(window.opens_at() for window in self.windows)])

    def matters(self, now: float) -> bool:
        counted = any(window.sends and window.sends[-1] + window.seconds > now for window in self.windows)
        return counted or self.held_until > now or self.queue.locked()


class Pacer:
    """One bot's sends. A chat takes a place in the overall rate only once it is itself ready, so it delays no other.

    Given no rates, it only keeps the flood waits that the platform has ordered.
    """

    def __init__(self, overall: Rate | None = None) -> None:
        self._overall = _Window(overall) if overall else None
        self._chats: dict[str, _Chat] = {}
        self._sweep_at = FIRST_SWEEP

    def __len__(self) -> int:
        """How many chats are remembered."""
        return len(self._chats)

    async def wait(self, chat_id: str, rates: Sequence[Rate] = ()) -> None:
        """Return when a message may go to this chat, and count it. A chat's rates are the same in every call."""
        if not (rates or self._overall or self.is_held(chat_id)):
            return
        chat = self._chat(chat_id)
        chat.windows = chat.windows or [_Window(rate) for rate in rates]
        async with chat.queue:
            while True:
                await _sleep_until(chat.opens_at())
                if not self.is_held(chat_id):
                    await _sleep_until(self._reserve_overall())
                if not self.is_held(chat_id):  # a flood wait may begin during either sleep
                    break
            for window in chat.windows:
                window.sends.append(trio.current_time())

    def take_spare(self, chat_id: str, rates: Sequence[Rate] = ()) -> bool:
        """Count a send that can be dropped, if it can go now and leaves half of each rate to those that cannot."""
        chat, now = self._chat(chat_id), trio.current_time()
        chat.windows = chat.windows or [_Window(rate) for rate in rates]
        windows = [*chat.windows, *([self._overall] if self._overall else [])]
        if chat.held_until > now or chat.queue.locked() or not all(window.has_spare(now) for window in windows):
            return False
        for window in windows:
            window.sends.append(now)
        return True

    def hold(self, chat_id: str, seconds: float) -> None:
        """The platform has ordered a flood wait for this chat."""
        chat = self._chat(chat_id)
        chat.held_until = max(chat.held_until, trio.current_time() + seconds)

    def is_held(self, chat_id: str) -> bool:
        """Whatever can be dropped, such as a typing sign, should be while this is true."""
        chat = self._chats.get(chat_id)
        return chat is not None and chat.held_until > trio.current_time()

    def _reserve_overall(self) -> float:
        slot = trio.current_time()
        if self._overall:
            slot = max(slot, self._overall.opens_at())
            self._overall.sends.append(slot)
        return slot

    def _chat(self, chat_id: str) -> _Chat:
        if chat_id not in self._chats:
            if len(self._chats) >= self._sweep_at:  # sweeping at each doubling costs a constant per chat
                now = trio.current_time()
                self._chats = {key: chat for key, chat in self._chats.items() if chat.matters(now)}
                self._sweep_at = max(FIRST_SWEEP, 2 * len(self._chats))
            self._chats[chat_id] = _Chat()
        return self._chats[chat_id]


async def _sleep_until(deadline: float) -> None:
    if deadline > trio.current_time():  # even a sleep that is already over costs a trip through the scheduler
        await trio.sleep_until(deadline)

"""Remembering a bounded amount in memory, for a bounded time."""

from collections import OrderedDict
from collections.abc import Hashable
from math import inf

import trio


class Cache[Key: Hashable, Value]:
    """Holds entries whose weights add up to `capacity` at most. Those that were put longest ago make room.

    With `seconds`, an entry is gone that long after it was put, by trio's clock. Reading never prolongs its stay.
    """

    def __init__(self, capacity: int, *, seconds: float = inf) -> None:
        self._capacity = capacity
        self._seconds = seconds
        self._weight = 0
        # Each value with its weight and its expiry. All live equally long, so they expire in this order too.
        self._entries: OrderedDict[Key, tuple[Value, int, float]] = OrderedDict()

    def __getitem__(self, key: Key) -> Value:
        """Raises `KeyError` for an entry that is missing or has expired."""
        self._expire()
        return self._entries[key][0]

    def get(self, key: Key) -> Value | None:
        """The value, or None."""
        self._expire()
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def items(self) -> list[tuple[Key, Value]]:
        """Every key and value, oldest first."""
        self._expire()
        return [(key, entry[0]) for key, entry in self._entries.items()]

    def put(self, key: Key, value: Value, weight: int = 1) -> None:
        """Add or replace an entry. One that outweighs the whole cache is not kept, and displaces no other."""
        self._remove(key)
        if weight > self._capacity:
            return
        expires_at = inf if self._seconds == inf else trio.current_time() + self._seconds
        self._entries[key] = (value, weight, expires_at)
        self._weight += weight
        while self._weight > self._capacity:
            self._remove(next(iter(self._entries)))

    def add(self, key: Key, value: Value) -> bool:
        """Put an entry only if its key is new and there is room, and say whether it was put.

        Nothing is displaced, so this can limit how often something happens, for each key and for all together.
        """
        self._expire()
        if key in self._entries or self._weight >= self._capacity:
            return False
        self.put(key, value)
        return True

    def pop(self, key: Key) -> Value | None:
        """Remove an entry and return its value, or None."""
        self._expire()
        return self._remove(key)

    def _remove(self, key: Key) -> Value | None:
        entry = self._entries.pop(key, None)
        if entry is None:
            return None
        value, weight, _ = entry
        self._weight -= weight
        return value

    def _expire(self) -> None:
        if self._seconds == inf or not self._entries:  # a cache that never expires thus works outside trio too
            return
        now = trio.current_time()
        while self._entries:
            key, (_, _, expires_at) = next(iter(self._entries.items()))
            if expires_at > now:
                return
            self._remove(key)

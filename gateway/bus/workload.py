"""How much this node is working on, across all its channels."""

from collections.abc import Callable
from dataclasses import dataclass, field

import trio

from sixgate.gateway.bus.cache import ConversationCache
from sixgate.gateway.bus.node import Node
from sixgate.gateway.store.database import Database


@dataclass(kw_only=True)
class Workload:
    """The running turns and deliveries, and the room that is left for more."""

    store: Database
    node: Node
    turns: trio.Nursery
    deliveries: trio.Nursery
    capacity: int
    """The most sessions that this node serves at once. Others wait in the store, for it or for another node."""
    queue_size: int
    """The most messages that may wait in one session."""
    wake_recovery: Callable[[], object]
    lanes: int = 0
    promised: int = 0
    """Lanes kept free for the messages that are being stored."""
    left_waiting: bool = False
    """Some sessions may be waiting for room."""
    handed_on: list[int] = field(default_factory=list)
    """The sessions that other nodes are yet to be told of."""
    cache: ConversationCache = field(default_factory=ConversationCache)
    suspects: trio.Lock = field(default_factory=trio.Lock)
    """Held while a message that keeps being present at crashes is tried."""
    draining: bool = False
    """Shutdown has begun: running turns may finish, and no other starts."""

    @property
    def room(self) -> int:
        """How many more sessions this node can serve."""
        return self.capacity - self.lanes - self.promised

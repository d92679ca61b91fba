"""A turn's record of its own progress and spending."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from sixgate.gateway.access.budgets import Charge, Limit
from sixgate.gateway.store.database import Sql

T = TypeVar("T")


class Journal(Protocol):
    """Steps are keyed by path, so that a delegate's steps nest under the call that started it."""

    def recall(self, path: str, kind: type[T]) -> T | None:
        """The step that an earlier, interrupted run of this turn recorded."""

    async def record(self, path: str, step: object, *, sync: bool = False) -> None:
        """Store a step. With `sync` it survives a power cut, as it must before a side effect."""

    async def reserve(self, charge: Charge, limits: list[Limit]) -> Limit | None:
        """Count a call's greatest possible cost as spent, unless that would pass a limit, which is then returned."""

    def settle(self, reserved: Charge, actual: Charge) -> None:
        """Replace a reservation by what the call really cost."""

    def on_finish(self, write: Callable[[Sql], object]) -> None:
        """Add a plugin's write to the transaction that ends the turn."""

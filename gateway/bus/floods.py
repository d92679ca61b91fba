"""Turning down the rest of a flood without the store."""

from collections.abc import Hashable

from sixgate.gateway.store.inbox import Admitted
from sixgate.gateway.values.cache import Cache

_MOST_REMEMBERED = 1000
_REMEMBER_SECONDS = 10


class Floods:
    """Where one message was over its sender's rate, so is every other of theirs that was sent at the same time.

    Telegram gives times in whole seconds, and its next hundred updates only once the last hundred are dealt with. So
    everyone who writes after a flood waits for as long as it takes to turn that flood down.
    """

    def __init__(self) -> None:
        self._refused: Cache[Hashable, bool] = Cache(_MOST_REMEMBERED, seconds=_REMEMBER_SECONDS)

    def note_too_fast(self, admitted: Admitted) -> None:
        self._refused.put(_key(admitted), True)

    def includes(self, admitted: Admitted) -> bool:
        """Whether the store would only say again that this sender is too fast."""
        return bool(self._refused.get(_key(admitted)))


def _key(admitted: Admitted) -> Hashable:
    message = admitted.message
    return message.sender, message.sent_at, message.unprompted, admitted.kind, admitted.per_minute

"""Asking the context sources what the model is to be told."""

import logging
from collections import deque

import trio

from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.turn.engine import STAGE_SECONDS, Engine, named

log = logging.getLogger(__name__)

_LEAST_MOVE = 0.01  # seconds


async def gather_context(engine: Engine, turn: Turn) -> list[str]:
    """Add the sources' notes and stubs to the turn, and return their instructions.

    Each call has `STAGE_SECONDS`. A source that fails or is late costs only its own part.
    """
    texts: dict[str, list[str]] = {"instructions": [], "notes": turn.notes, "transient": turn.transient}
    waiting = deque(engine.context_texts)
    # A cancel scope costs more than most of these calls do, so they share one until a late source uses it up.
    while waiting:
        with trio.move_on_after(STAGE_SECONDS) as scope:
            while waiting and not scope.cancel_called:
                source, methods = waiting.popleft()
                try:
                    turn.stubs |= source.stubs(turn)  # first, so that it holds even if the rest fails
                    for method in methods:
                        _renew(scope)
                        texts[method].append((await getattr(source, method)(turn)).strip())
                except Exception:
                    log.exception("the context source %s failed", named(source))
        if scope.cancelled_caught:
            log.error("the context source %s failed to answer within %g seconds", named(source), STAGE_SECONDS)
    return texts["instructions"]


def _renew(scope: trio.CancelScope) -> None:
    """Give the next call its full time. Moving a deadline is costly too, so it stays after a call that took none."""
    deadline = trio.current_time() + STAGE_SECONDS
    if deadline - scope.deadline > _LEAST_MOVE:
        scope.deadline = deadline

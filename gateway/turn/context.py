"""Asking the context sources what the model is to be told."""

import logging
from collections import deque

import trio

from sixgate.gateway.pipeline.parts import ContextSource
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.turn.engine import STAGE_SECONDS, Engine, named

log = logging.getLogger(__name__)

# A cancel scope costs more than most of these calls do, so all that begin within this time share one.
_SHARED_SECONDS = 0.01


async def gather_context(engine: Engine, turn: Turn) -> list[str]:
    """Add the sources' notes and stubs to the turn, and return their instructions.

    Each call has `STAGE_SECONDS`. A source that fails or is late costs only its own part.
    """
    texts: dict[str, list[str]] = {"instructions": [], "notes": turn.notes, "transient": turn.transient}
    waiting = deque(engine.context_calls)
    failed: ContextSource | None = None
    while waiting:
        began = trio.current_time()
        with trio.move_on_at(began + STAGE_SECONDS) as scope:
            while waiting:
                source, method = waiting.popleft()
                if source is failed:
                    continue
                try:
                    if method == "stubs":
                        turn.stubs |= source.stubs(turn)
                    else:
                        texts[method].append((await getattr(source, method)(turn)).strip())
                except Exception:
                    log.exception("the context source %s failed", named(source))
                    failed = source
                if trio.current_time() - began > _SHARED_SECONDS:
                    break
        if scope.cancelled_caught:
            log.error("the context source %s failed to answer within %g seconds", named(source), STAGE_SECONDS)
            failed = source
    return texts["instructions"]

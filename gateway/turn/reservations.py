"""Holding what a call may cost against a turn's budgets, until it is known what it did cost."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from math import inf

import trio
from msgspec import structs

from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.values.budgets import Bid, CallResult, Source, limits_of, refusal
from sixgate.gateway.values.errors import HttpError, Refused
from sixgate.gateway.values.history import message_tokens
from sixgate.gateway.values.models import Model, Usage
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.timing import Backoff

_WAIT_FOR_OTHERS_SECONDS = 120


class OverBudget(Refused):
    """The call does not fit a limit. A cheaper model's might."""


@dataclass
class Bill:
    """What a call to a paid service is charged."""

    used: Usage
    """All that was reserved, until the caller knows better and sets it."""


@asynccontextmanager
async def reserved(engine: Engine, turn: Turn, model: Model, most: Usage) -> AsyncIterator[Bill]:
    """Hold `most` within the block, and charge the bill however the block ends."""
    patience = Patience()
    bid = structs.replace(most, output_tokens=1)  # a verdict of no output tokens is a refusal
    while not (held := await try_reserve(engine, turn, model, bid)):
        await patience.wait()
    bill = Bill(most)
    result: CallResult = "failed"
    try:
        yield bill
        result = "answered"
    except trio.Cancelled:
        result = "stopped"
        raise
    except HttpError as error:
        if not error.maybe_received:
            bill.used = Usage()
        raise
    finally:
        turn.meter.settle(held, bill.used, result=result)


async def try_reserve(engine: Engine, turn: Turn, model: Model, most: Usage) -> Bid | None:
    """Hold `most`, perhaps with fewer output tokens, until `turn.meter.settle`. None if others are in the way."""
    limits = (
        limits_of("daemon", engine.budget) + limits_of("agent", turn.agent.settings) + limits_of("sender", turn.rights)
    )
    limits += turn.rights.shared_limits
    if model.price is None and any(limit.period != "hour" for limit in limits):
        raise OverBudget(
            notice(t"I cannot use the model {model.id} under a spending limit until the bot's owner sets its price.")
        )
    hour = int(engine.now()) // 3600
    origin = turn.origin
    groups = turn.rights.groups
    if turn.rights.sponsor:
        groups = tuple({*groups, *turn.rights.sponsor.pools})
    source = Source(origin.session.channel, origin.session.chat, turn.rights.level, groups)
    bid = Bid(hour, origin.sender, turn.agent.name, model, most.input_tokens, most.output_tokens, most.fees, source)
    if overrun := engine.overruns.longest(model.id):
        bid = structs.replace(bid, overrun=overrun, own_overrun=engine.overruns.longest(model.id, origin.sender))
    verdict = await turn.meter.reserve(bid, limits)
    if verdict.blocked_by is None:
        return structs.replace(bid, output_tokens=verdict.output_tokens)
    if not verdict.temporary:
        balance = next(each for each in verdict.balances if each.limit == verdict.blocked_by)
        said = (turn.conversation.tokens + message_tokens(turn.messages)) * max(turn.conversation.token_ratio, 1)
        raise OverBudget(refusal(bid, balance, engine.zones.of(origin), fixed_tokens=int(bid.input_tokens - said)))
    return None


class Patience:
    """Waits, for a limited time, for other calls to settle what they hold."""

    def __init__(self) -> None:
        self._backoff = Backoff(first=0.1, cap=2)
        self._give_up_at = inf

    async def wait(self) -> None:
        """Pause before the next try, or raise `OverBudget`."""
        self._give_up_at = min(self._give_up_at, trio.current_time() + _WAIT_FOR_OTHERS_SECONDS)
        if trio.current_time() > self._give_up_at:
            raise OverBudget(notice("What is left of the budget is taken by other requests. Please try again shortly."))
        await self._backoff.wait()

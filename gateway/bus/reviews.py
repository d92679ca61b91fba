"""Scoring and learning, after the reply and out of its way."""

import contextlib
import logging
from typing import TYPE_CHECKING

import trio
from msgspec import structs

from sixgate.gateway.errors import StoreError
from sixgate.gateway.pipeline.profile import Stages
from sixgate.gateway.pipeline.values import Outcome, Score
from sixgate.gateway.store import records
from sixgate.gateway.store.turns import Lease
from sixgate.gateway.turn.engine import named

if TYPE_CHECKING:
    from sixgate.gateway.extend.host import Host

log = logging.getLogger(__name__)

_MOST_AT_ONCE = 2000
_SECONDS = 120


class Reviews:
    def __init__(self, host: "Host") -> None:
        self._host = host
        self.nursery: trio.Nursery | None = None
        """Set while the gateway runs."""
        self._running = 0

    def start(self, outcomes: list[Outcome], lease: Lease | None = None) -> None:
        if not (outcomes and self.nursery):
            return
        if self._running < _MOST_AT_ONCE:
            self._running += 1
            self.nursery.start_soon(self._review, lease, outcomes, name="review")
        else:
            log.warning("scorers or learners have fallen behind, so turn %s is not reviewed", outcomes[0].turn)

    async def rate(self, turn: records.Found, voter: str, good: bool) -> bool:
        """Whether the vote counted."""
        outcomes = turn.record.outcomes
        counts = bool(outcomes) and await self._host.store.run(records.vote, turn.session, turn.seq, voter, good)
        if not counts:
            return False
        outcome = structs.replace(outcomes[-1], question=outcomes[-1].question or turn.record.question)
        if outcome.agent in self._host.agents:
            await self._learn(outcome, Score(float(good), "rated by a user", "user", voter))
        return True

    async def _review(self, lease: Lease | None, outcomes: list[Outcome]) -> None:
        score = None
        for outcome in (outcome for outcome in outcomes if outcome.agent in self._host.agents):
            score = await self._score(outcome)
            await self._learn(outcome, score)
        if score and lease:
            with contextlib.suppress(StoreError):
                await self._host.store.run(records.set_score, lease.session, lease.turn, score)
        self._running -= 1

    async def _score(self, outcome: Outcome) -> Score | None:
        try:
            with trio.fail_after(_SECONDS):
                return structs.replace(await self._stages(outcome).scorer.score(outcome), by="")
        except Exception:
            log.exception("the scorer %s failed", named(self._stages(outcome).scorer))
            return None

    async def _learn(self, outcome: Outcome, score: Score | None) -> None:
        try:
            with trio.fail_after(_SECONDS):
                await self._stages(outcome).learner.learn(outcome, score)
        except Exception:
            log.exception("the learner %s failed", named(self._stages(outcome).learner))

    def _stages(self, outcome: Outcome) -> Stages:
        return self._host.agents[outcome.agent].stages(outcome.classification.task)

"""Scoring and learning, after the reply and out of its way."""

import logging

import trio

from sixgate.gateway.extend.host import Host
from sixgate.gateway.pipeline.values import Outcome, Score

log = logging.getLogger(__name__)

_MOST_AT_ONCE = 2000
_SECONDS = 120


class Reviews:
    def __init__(self, host: Host, nursery: trio.Nursery) -> None:
        self._host, self._nursery = host, nursery
        self._running = 0

    def start(self, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            if not (outcome.rounds or outcome.fault):  # stopped or refused before the model had its say
                continue
            if self._running < _MOST_AT_ONCE:
                self._running += 1
                self._nursery.start_soon(self._review, outcome, name="review")
            else:
                log.warning("scorers or learners have fallen behind, so turn %s is not reviewed", outcome.turn)

    async def _review(self, outcome: Outcome) -> None:
        stages = self._host.agents[outcome.agent].stages(outcome.classification.task)
        score: Score | None = None
        try:
            with trio.fail_after(_SECONDS):
                score = await stages.scorer.score(outcome)
        except Exception:
            log.exception("the scorer of agent %s failed", outcome.agent)
        try:
            with trio.fail_after(_SECONDS):
                await stages.learner.learn(outcome, score)
        except Exception:
            log.exception("the learner of agent %s failed", outcome.agent)
        self._running -= 1

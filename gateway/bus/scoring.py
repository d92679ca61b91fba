"""Scoring and learning, after the reply and out of its way."""

import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable, Mapping

import trio
from msgspec import structs

from sixgate.gateway.pipeline.profile import Profile, Stages
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.store import ratings, records
from sixgate.gateway.store.database import Database, Sql
from sixgate.gateway.store.turns import Lease
from sixgate.gateway.turn.engine import named
from sixgate.gateway.values.errors import ModelError, Refused, StoreError, first_error
from sixgate.gateway.values.events import WORKING_ON, Events
from sixgate.gateway.values.outcomes import Activity, Concern, Outcome, Score
from sixgate.gateway.values.timing import within

log = logging.getLogger(__name__)

_MOST_AT_ONCE = 2000
_SECONDS = 120
_SAVE_AFTER_SECONDS = 0.2


class Scoring:
    """Runs each finished turn past its scorer and its learner, and passes users' ratings on."""

    def __init__(
        self, store: Database, agents: Mapping[str, Profile], events: Events, now: Callable[[], float]
    ) -> None:
        self._now = now
        self._store = store
        self._agents = agents
        self._events = events
        self.nursery: trio.Nursery | None = None
        """Set while the gateway runs."""
        self.keepers: list[records.ConcernKeeper] = []
        """A plugin's functions, each called with a `Concern` inside the transaction that stores its cause."""
        self._running = 0
        self._due: deque[tuple[Turn, Lease | None, list[Outcome]]] = deque()
        self._is_reviewer_coming = False
        self._unsaved: list[tuple[int, int, records.Review]] = []

    def start(self, turn: Turn, lease: Lease | None = None) -> None:
        if not (self.nursery and (outcomes := turn.answered_by())):
            return
        if self._running < _MOST_AT_ONCE:
            self._running += 1
            self._due.append((turn, lease, outcomes))
            self._call_reviewer()
        else:
            log.warning("scorers or learners have fallen behind, so turn %s is not reviewed", turn.id)

    def ending(self, turn: Turn, lease: Lease, failure: Exception | None) -> None:
        """Have the transaction that ends a turn also note what went wrong in it, if anything did."""
        error = first_error(failure) if failure else None
        if error and not isinstance(error, Refused):
            concern = Concern("failed", error.fault if isinstance(error, ModelError) else "internal error")
        elif turn.grounding.unanswered and not error:
            concern = Concern("unanswered")
        else:
            return
        if self.keepers:
            turn.journal.on_finish(lambda sql: records.pass_on(sql, lease.session, lease.turn, concern, self.keepers))

    async def activity(self, since: float, until: float) -> Activity:
        """Count the stored turns between two Unix times, a few at a time."""
        total = Activity()
        after: tuple[int, int] | None = (0, 0)
        while after is not None:
            page, after = await self._store.run_bulk(records.activity, int(since), int(until), after)
            total.people |= page.people
            total.questions += page.questions
            total.good_ratings += page.good_ratings
        return total

    async def daily_ratings(self, since: float) -> list[ratings.Ratings]:
        """The ratings that people gave on each day that had any, from the day of a Unix time."""
        return await self._store.run(ratings.since, since)

    async def rate(self, turn: records.Found, voter: str, good: bool, reason: str = "", implied: bool = False) -> bool:
        """Whether the vote counted, or gave the reason for an earlier one. An `implied` vote is only learned from."""
        outcomes = turn.record.outcomes
        now = self._now()
        explains = bool(reason) and not good and turn.record.votes.get(voter) is False

        def store_vote(sql: Sql) -> bool:
            counts = records.vote(sql, turn.session, turn.seq, voter, good)
            if counts and not implied:
                ratings.add(sql, good, now)
            if explains or (counts and not good and not implied):
                records.pass_on(sql, turn.session, turn.seq, Concern("bad", reason, voter), self.keepers)
            return counts

        if not outcomes:
            return False
        if not await self._store.run(store_vote):
            return explains
        outcome = structs.replace(outcomes[-1], question=outcomes[-1].question or turn.record.question)
        if outcome.agent in self._agents:
            await self._learn(outcome, Score(float(good), "rated by a user", "user", voter))
        return True

    def _call_reviewer(self) -> None:
        if self.nursery and self._due and not self._is_reviewer_coming:
            self._is_reviewer_coming = True
            self.nursery.start_soon(self._review_due, name="review")

    async def _review_due(self) -> None:
        """A task costs more than a usual review does, so one takes all that are due."""
        await trio.lowlevel.cancel_shielded_checkpoint()  # the replies go first
        self._is_reviewer_coming = False
        while self._due:
            turn, lease, outcomes = self._due.popleft()
            self._call_reviewer()  # for the rest, in case this review is slow
            WORKING_ON.set((turn.origin.session, turn.id))
            await self._review(turn, lease, outcomes)

    async def _review(self, turn: Turn, lease: Lease | None, outcomes: list[Outcome]) -> None:
        score = None
        before = len(turn.trace)
        for outcome in (outcome for outcome in outcomes if outcome.agent in self._agents):
            started = time.perf_counter()
            score = await self._score(outcome)
            turn.traced("scorer", "", started)
            started = time.perf_counter()
            await self._learn(outcome, score)
            turn.traced("learner", "", started)
        trace = turn.trace[before:]
        self._events.emit("system", "completed", "system:review", {"trace": trace}, turn.origin.session, turn.id)
        self._running -= 1
        if score and lease:
            self._unsaved.append((lease.session, lease.turn, records.Review(score, trace)))
            if len(self._unsaved) == 1:
                await trio.sleep(_SAVE_AFTER_SECONDS)
                await self.save()

    async def save(self) -> None:
        """Scores are stored many at a time, since nothing but `/why` is waiting for them."""
        if unsaved := self._unsaved:
            self._unsaved = []
            with contextlib.suppress(StoreError):
                await self._store.run(records.set_scores, unsaved, self.keepers)

    async def _score(self, outcome: Outcome) -> Score | None:
        try:
            return structs.replace(await within(_SECONDS, self._stages(outcome).scorer.score(outcome)), by="")
        except Exception:
            log.exception("the scorer %s failed", named(self._stages(outcome).scorer))
            return None

    async def _learn(self, outcome: Outcome, score: Score | None) -> None:
        try:
            await within(_SECONDS, self._stages(outcome).learner.learn(outcome, score))
        except Exception:
            log.exception("the learner %s failed", named(self._stages(outcome).learner))

    def _stages(self, outcome: Outcome) -> Stages:
        return self._agents[outcome.agent].stages(outcome.classification.task)

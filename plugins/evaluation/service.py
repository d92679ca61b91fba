"""The saved cases and their runs, for the console and other plugins."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from itertools import batched

import trio

from sixgate.gateway import Amount, Count, Host, Refused, Settings, SixgateError
from sixgate.gateway.concurrency import first_error
from sixgate.plugins.evaluation import tables
lazy from sixgate.gateway.operating import Rows, SpendingCap, bill, reserve_call, snapshot
lazy from sixgate.plugins.evaluation import records
lazy from sixgate.plugins.evaluation.records import CaseToRun, Run
lazy from sixgate.plugins.evaluation.results import Result, Side
lazy from sixgate.plugins.evaluation.runner import Runner

log = logging.getLogger(__name__)

# A case is asked afresh: no job is due in it, and no human has taken its sender's conversation over.
# Reviews bear on answers only as written answers, which have a table of their own.
_LEFT_BEHIND = ("evaluation", "handoff", "reviews", "schedules")
_RESULTS_AT_ONCE = 50


class EvaluationSettings(Settings, frozen=True):
    """The `[evaluation]` table."""

    judge: str = ""
    max_usd: Amount = 1.0
    max_tokens: Count = 2_000_000


class Evaluation:
    """Get it from `host.shared(Evaluation)`. It checks nobody's rights, so its caller must."""

    def __init__(self, host: Host) -> None:
        self.sources: list[Callable[[], Awaitable[Sequence[CaseToRun]]]] = []
        """A plugin that keeps cases adds a function that lists them."""
        self.progress = ""
        """How far the run that `start` began on this daemon has got. Empty while there is none."""
        self._host = host
        self._settings = host.section("evaluation", EvaluationSettings)
        self._nursery: trio.Nursery | None = None
        tables.declare(host)
        if self._settings.judge:
            with host.config.blamed("evaluation.judge"):
                host.models.require(self._settings.judge)

    async def saved(self) -> list[CaseToRun]:
        """All the saved cases."""
        return [saved for source in self.sources for saved in await source()]

    async def start(self) -> None:
        """Run the saved cases in the background. Raises `Refused` if there are none, or a run is in progress."""
        saved = await self.saved()
        if not saved:
            raise Refused("There are no saved cases to run.")
        if self.progress:
            raise Refused("The saved cases are already being run.")
        if self._nursery is None:
            raise Refused("The daemon is not running.")
        self.progress = "Starting"
        self._nursery.start_soon(self._run, saved)

    async def runs(self) -> list[Run]:
        """The latest runs, newest first."""
        return await self._host.store.run(records.runs)

    async def results(self, run: int) -> dict[str, Result]:
        """A run's results, by the saved case's id."""
        return await self._host.store.run(records.results, run)

    def snapshot(self) -> AsyncIterator[Rows]:
        """What a run needs of the store."""
        return snapshot(self._host, without=_LEFT_BEHIND)

    async def record(self, ids: Sequence[str], results: Sequence[Result], problem: str = "") -> None:
        """Store a run of the saved cases with these ids."""
        store, at = self._host.store, int(self._host.now())
        side = Side("", list(results))
        if any(not result.attempts for result in results):
            problem = "The run reached its cap on spend."
        run = await store.run(records.add_run, Run(0, at, len(ids), side.passed, side.usd, side.seconds, problem))
        # A case whose person was erased during the run must not come back as a result.
        present = {saved.id: saved for saved in await self.saved()}
        kept = [(present[id], result) for id, result in zip(ids, results, strict=False) if id in present]
        for batch in batched(kept, _RESULTS_AT_ONCE, strict=False):
            await store.run(records.add_results, run, at, batch)

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Be the parent of the runs."""
        try:
            async with trio.open_nursery() as self._nursery:
                task_status.started()
                await trio.sleep_forever()
        finally:
            self._nursery = None

    async def _run(self, saved: Sequence[CaseToRun]) -> None:
        host, settings = self._host, self._settings
        cap = SpendingCap(settings.max_usd, settings.max_tokens, partial(reserve_call, host))
        runner = Runner(
            configs={"the config": host.config},
            snapshot=self.snapshot,
            cap=cap,
            now=host.now,
            http=host.http,
            judge=settings.judge,
            progress=self._note_progress,
        )
        results: list[Result] = []
        problem = "The daemon was stopped or reloaded."
        try:
            [side] = await runner.run([each.case for each in saved])
            results = side.results
            problem = ""
        except Exception as group:
            error = first_error(group)
            log.error("the saved cases could not be run: %s", error, exc_info=not isinstance(error, SixgateError))
            problem = host.config.redact(str(error))
        finally:
            with trio.move_on_after(10, shield=True):
                try:
                    await bill(host, cap.charges)
                    await self.record([each.id for each in saved], results, problem)
                finally:
                    self.progress = ""

    def _note_progress(self, line: str) -> None:
        self.progress = line

"""Putting jobs on the bus when they are due."""

import logging
import re
from math import inf

import trio

from sixgate.gateway import (
    SILENCE,
    ContextSource,
    Host,
    Incoming,
    Journal,
    NotConnected,
    Refused,
    SessionKey,
    StoreError,
    Turn,
    TurnEnding,
    notice,
)
from sixgate.gateway.storage import Bell
from sixgate.gateway.text import defanged, moment
from sixgate.plugins.schedules import jobs, timing
from sixgate.plugins.schedules.configured import configured_jobs
from sixgate.plugins.schedules.jobs import MOST_FAILURES, TOPIC, Job, may_schedule
lazy from sixgate.plugins.handoff import Handoffs
lazy from sixgate.plugins.schedules.scheduler import Scheduler

log = logging.getLogger(__name__)

_LATE_SECONDS = 120
_LONGEST_SLEEP = 60  # the wall clock can be set, and a machine can sleep
_RETRY_SECONDS = 2
_RUN_ID = re.compile(r"job-([0-9]+)-([0-9]+)")


class Runner(ContextSource):
    """Runs each job when it is due, and records how the run ended."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store
        host.store.declare("schedules", jobs.MIGRATIONS, [jobs.TABLE])
        self._configured = configured_jobs(host)
        self._has_handoffs = "handoff" in host.config.registry.named("sixgate_sections")

    async def ended(self, message: Incoming, ending: TurnEnding, journal: Journal) -> None:
        """Record a run's end with its turn's. One that was cut short is never dropped in silence."""
        run = _RUN_ID.fullmatch(message.id)
        found = await self._store.persist(jobs.select, "id = ?", int(run[1])) if run else []
        if not (run and found):
            return
        job, due = found[0], int(run[2])
        if ending == "stopped":  # its tools may have acted already, so only its creator can have it repeated
            await self._tell_unfinished(job, message.id)
            journal.on_finish(lambda sql: jobs.leave_unfinished(sql, job.id))
        elif ending == "withheld" and await self._is_with_team(message.session, since=message.sent_at):
            journal.on_finish(lambda sql: jobs.put_back(sql, job.id, due))
        elif job.name or timing.is_cron(job.plan.when):
            journal.on_finish(lambda sql: jobs.end(sql, job.id, journal.failure))
        else:
            journal.on_finish(lambda sql: jobs.delete(sql, "id = ?", job.id))

    async def notes(self, turn: Turn) -> str:
        if not (turn.origin.unprompted and _RUN_ID.fullmatch(turn.origin.id)) or turn.callers:
            return ""
        return f"[A scheduled job. If there is nothing worth telling, reply with only {SILENCE}]"

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        await self._store.run(jobs.match_config, self._configured)
        with Bell(self._store, TOPIC) as bell:
            task_status.started()
            while True:
                now, wait = self._host.now(), float(_LONGEST_SLEEP)
                failing = "due IS NOT NULL AND failures >= ? AND result LIKE 'failed%'"
                for job in await self._store.persist(jobs.select, f"due <= ? OR {failing}", int(now), MOST_FAILURES):
                    if self._host.node.is_replaced:  # the new config's runner knows who has access now
                        return
                    try:
                        await self._attend(job)
                    except NotConnected, StoreError, Refused:
                        wait = _RETRY_SECONDS
                if due := await self._store.persist(jobs.soonest, now):
                    wait = min(wait, max(due - self._host.now(), 0.01))
                await bell.wait(wait)

    async def _attend(self, job: Job) -> None:
        """A run's id holds its time, so the bus takes it once however often this is tried, and by whichever daemon."""
        host, plan, due = self._host, job.plan, job.due or 0
        if plan is jobs.UNREADABLE:
            log.warning("schedule %d is paused, since it cannot be read", job.id)
            await self._store.run(jobs.advance, job, None, "paused")
            return
        session = self._host.shared(Scheduler).session_of(job)
        host.post.identity(session.channel)
        run, is_late = f"job-{job.id}-{due}", host.now() - due > _LATE_SECONDS
        time = timing.shown(due, plan.zone)
        late = notice(t"*(Late: this was due {time}.)*") if is_late else ""
        rights = await host.people.permissions.resolve(job.sender, session, plan.private)
        if rights is None:
            log.warning("schedule %d is paused, since %s has no access to %s", job.id, job.sender, session)
            await self._store.run(jobs.advance, job, None, "paused: its creator has no access")
            return
        if not (plan.by_operator or may_schedule(rights)):
            paused = notice(t"I paused schedule {job.id}, since its creator may no longer set schedules here.")
            await self._tell(job, paused, f"{run} paused")
            await self._store.run(jobs.advance, job, None, "paused: its creator may no longer set schedules")
            return
        if job.failures >= MOST_FAILURES and job.result != f"running since {moment(due)}":
            paused = notice(
                t"Schedule {job.id} keeps failing, so I paused it. To restart it: `/schedules resume {job.id}`"
            )
            await self._tell(job, paused, f"{run} paused")
            await self._store.run(jobs.advance, job, None, "paused: it kept failing")
            return
        if plan.asks:
            if await self._is_with_team(session):
                return  # the bot is silent there, so the job stays due until it has the conversation back
            await self._store.run(jobs.begin, job)
            await self._submit(job, session, run, late)
        else:
            text = defanged(plan.text) if plan.provenance == "tainted" else plan.text
            await host.post.say(
                session,
                notice(t"Reminder: {text}") + " " + late,
                once=run,
                source="a reminder",
                person=job.sender,
                private=plan.private,
                provenance=plan.provenance,
            )
        following = timing.next_run(plan.when, plan.zone, max(host.now(), due)) if timing.is_cron(plan.when) else None
        # A task stays until its turn has ended. A command, such as /stop, may have no turn.
        awaits_turn = plan.asks and not plan.text.lstrip().startswith("/")
        if following or job.name or awaits_turn:
            await self._store.run(jobs.advance, job, following, "" if plan.asks else "ran")
        else:
            await self._store.run(jobs.delete, "id = ?", job.id)

    async def _submit(self, job: Job, session: SessionKey, run: str, late: str) -> None:
        plan, now = job.plan, self._host.now()
        message = Incoming(
            id=run,
            session=session,
            sender=job.sender,
            text=plan.text,
            remark=late,
            sent_at=now,
            timezone=plan.zone,
            private=plan.private,
            unprompted=True,
            agent=plan.agent,
            provenance=plan.provenance,
        )
        receipt = await self._host.post.submit(message)
        if receipt.fate not in ("queued", "repeat"):
            await self._tell_unfinished(job, run)
            await self._store.run(jobs.leave_unfinished, job.id)

    async def _is_with_team(self, session: SessionKey, since: float = inf) -> bool:
        return self._has_handoffs and await self._host.shared(Handoffs).is_with_team(session, since=since)

    async def _tell_unfinished(self, job: Job, run: str) -> None:
        session = self._host.shared(Scheduler).session_of(job)
        if await self._host.people.permissions.resolve(job.sender, session, job.plan.private) is None:
            return  # a ban stops a run too
        if timing.is_cron(job.plan.when):
            text = notice(t"Schedule {job.id} did not finish. It will run again at its next time.")
        else:
            text = notice(t"Schedule {job.id} did not finish. To run it again: `/schedules resume {job.id}`")
        await self._tell(job, text, f"{run} unfinished")

    async def _tell(self, job: Job, text: str, once: str) -> None:
        session = self._host.shared(Scheduler).session_of(job)
        await self._host.post.say(
            session, text, once=once, source="a notice", person=job.sender, private=job.plan.private
        )

"""Showing a list of jobs."""

from sixgate.gateway import Incoming, join_notices, notice
from sixgate.plugins.schedules import timing
from sixgate.plugins.schedules.jobs import UNREADABLE, Job

# A job's result is stored in English, and is looked up here to be translated.
_RESULTS = {
    str(result): result
    for result in (
        notice("ran"),
        notice("resumed"),
        notice("did not finish"),
        notice("paused"),
        notice("paused: it kept failing"),
        notice("paused: its creator has no access"),
        notice("paused: its creator may no longer set schedules"),
    )
}


def listing(found: list[Job], within: Incoming | None, zone: str) -> str:
    """The jobs as the sender of `within` is shown them, or else the operator, with their times in `zone`."""
    return join_notices("\n", (_described(job, within, zone) for job in found)) or notice("Nothing is scheduled.")


def _described(job: Job, within: Incoming | None, zone: str) -> str:
    plan = job.plan
    details = []
    if timing.is_cron(plan.when):
        details.append(f"`{plan.when}`" if plan.zone == zone else f"`{plan.when}` {plan.zone}")
    if job.due:
        time = timing.shown(job.due, zone)
        details.append(notice(t"next {time}"))
    if job.result:
        details.append(_status(job.result))
    if not within or within.sender != job.sender:
        details.append(notice(t"by `{job.sender}`"))
    if not within:
        details.append(f"in `{plan.session}`")
    text = notice("[cannot be read]") if plan is UNREADABLE else " ".join(plan.text[:80].split())
    return f"- {job.id}: " + text + " (" + join_notices(", ", details) + ")"


def _status(result: str) -> str:
    if result.startswith("failed: "):
        reason = result.removeprefix("failed: ")
        return notice(t"failed: {reason}")
    if result.startswith("running since "):
        time = result.removeprefix("running since ")
        return notice(t"running since {time}")
    return _RESULTS.get(result, result)

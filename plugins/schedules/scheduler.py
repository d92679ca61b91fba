"""Adding, listing, cancelling and resuming jobs."""

from datetime import datetime
from functools import partial
from math import inf

from msgspec import structs

from sixgate.gateway import Host, Incoming, Provenance, Refused, SessionKey, notice
from sixgate.gateway.concurrency import in_thread
from sixgate.plugins.schedules import jobs, timing
from sixgate.plugins.schedules.jobs import TOPIC, Job, Plan, may_schedule
from sixgate.plugins.schedules.settings import ScheduleSettings
lazy from sixgate.plugins.schedules.listing import listing
lazy from sixgate.plugins.schedules.zones import zone_named

LONGEST_TEXT = 2000
LONGEST_TIME = 200


class Scheduler:
    """Keeps the jobs that chat, the config and the shell set."""

    def __init__(self, host: Host) -> None:
        self.settings = host.section("schedules", ScheduleSettings)
        self._host, self._store = host, host.store

    async def add_here(
        self, message: Incoming, when: str, text: str, zone: str, asks: bool, provenance: Provenance
    ) -> str:
        if message.unprompted:
            raise Refused("A scheduled job cannot schedule another.")
        session = structs.replace(message.session, channel=self._host.post.identity(message.session.channel))
        own_zone = self.zone_for(message)
        zone = str(await in_thread(message.sender, partial(zone_named, zone))) if zone else own_zone
        when = when.strip()
        if timing.is_cron(when) and timing.shortest_gap(when, zone, self._host.now()) < timing.SHORTEST_INTERVAL:
            minutes = timing.SHORTEST_INTERVAL // 60
            raise Refused(notice(t"A schedule can repeat at most once every {minutes} minutes."))
        plan = Plan(
            session=session, private=message.private, text=text, asks=asks, when=when, zone=zone, provenance=provenance
        )
        return await self.add(message.sender, plan, own_zone, self.settings.per_person)

    def zone_for(self, within: Incoming | None) -> str:
        """The zone in which a sender reads times, or else the operator."""
        zones = self._host.people.zones
        return str(zones.of(within)) if within else zones.default

    async def _first_moment(self, sender: str, plan: Plan, now: float) -> datetime:
        if len(plan.when) > LONGEST_TIME:
            raise Refused(notice(t"The time must have at most {LONGEST_TIME} characters."))
        return await in_thread(sender, partial(timing.first_moment, plan.when, plan.zone, now))

    async def add(self, sender: str, plan: Plan, shown_in: str, limit: float = inf) -> str:
        """Store a job, and confirm its first run in the zone `shown_in`."""
        now = self._host.now()
        first = await self._first_moment(sender, plan, now)
        due = int(first.timestamp())
        if due < int(now):
            time = timing.shown(now, shown_in)
            raise Refused(notice(t"That time has passed; it is now {time}."))
        timing.check_not_too_far(due, now)
        if not 0 < len(plan.text.strip()) <= LONGEST_TEXT:
            raise Refused(notice(t"The text must have 1 to {LONGEST_TEXT:,} characters."))
        id = await self._store.run(jobs.add, None, sender, due, plan, limit, sync=True)
        await self._store.announce(TOPIC)
        time = timing.confirmed(first, shown_in)
        return notice(t"Scheduled as number {id}. Next: {time}.")

    async def listed(self, within: Incoming | None, *, moderator: bool = False) -> list[Job]:
        """All jobs, or a sender's. In a group they are those made in it, and for a moderator everyone's."""
        everyones = within is None or (moderator and not within.private)
        found = await self._store.run(
            jobs.select, "? IN ('', sender)", within.sender if within and not everyones else ""
        )
        return [job for job in found if within is None or within.private or _is_in_group(job, within)]

    async def manage(self, action: str, id: int, within: Incoming | None, *, moderator: bool = False) -> str:
        """Cancel or resume one of the jobs that `listed` gives, or list them."""
        found = await self.listed(within, moderator=moderator)
        if action not in ("cancel", "resume"):
            return listing([await self.as_it_stands(job) for job in found], within, self.zone_for(within))
        job = next((job for job in found if job.id == id), None)
        if job is None:
            raise Refused(notice(t"There is no schedule {id}."))
        if action == "cancel":
            return await self.cancel(job)
        if within and job.sender != within.sender:
            raise Refused(notice(t"Schedule {id} runs on its creator's budget, so only they can resume it."))
        return await self.resume(job, self.zone_for(within))

    async def cancel(self, job: Job) -> str:
        """Delete a job, unless it is the config's. The caller checks who may."""
        id = job.id
        if job.name:
            raise Refused(notice(t"Schedule {id} is set in the bot's config file, so it has to be removed there."))
        await self._store.run(jobs.delete, "id = ?", id, sync=True)
        return notice("Cancelled.")

    async def resume(self, job: Job, shown_in: str) -> str:
        """Have a paused job run again, and confirm its next run in the zone `shown_in`. The caller checks who may."""
        id = job.id
        if job.plan is jobs.UNREADABLE:
            raise Refused(notice(t"Schedule {id} cannot be read, so cancel it and set it again."))
        now = self._host.now()
        if job.due is None and job.result == jobs.UNFINISHED and not timing.is_cron(job.plan.when):
            due = int(now) + 1  # its own time has passed, and the bus takes only one run for each time
        else:
            due = job.due or int((await self._first_moment(job.sender, job.plan, now)).timestamp())
        await self._store.run(jobs.end, id, "")
        await self._store.run(jobs.advance, job, due, "resumed", sync=True)
        await self._store.announce(TOPIC)
        time = timing.shown(due, shown_in)
        return notice(t"Next: {time}.")

    async def as_it_stands(self, job: Job) -> Job:
        """The job for a listing: without a next run, if its creator's present rights would pause it then."""
        if job.plan is jobs.UNREADABLE:
            return job._replace(due=None)
        if job.due is None:
            return job
        try:
            rights = await self._host.people.permissions.resolve(job.sender, self.session_of(job), job.plan.private)
        except Refused:
            return job._replace(result=notice("its creator's access could not be checked"))
        if rights is None:
            return job._replace(due=None, result=notice("will not run: its creator has no access"))
        if not (job.plan.by_operator or may_schedule(rights)):
            return job._replace(due=None, result=notice("will not run: its creator may no longer set schedules"))
        return job

    def session_of(self, job: Job) -> SessionKey:
        """Where the job runs, by its channel's present name."""
        stored = job.plan.session
        return structs.replace(stored, channel=self._host.post.channel_of(stored.channel) or stored.channel)


def _is_in_group(job: Job, message: Incoming) -> bool:
    """Two platforms can give their chats the same id, so the platform is compared too."""
    same_platform = job.sender.partition(":")[0] == message.sender.partition(":")[0]
    return same_platform and not job.plan.private and job.plan.session.chat == message.session.chat

"""The jobs that the operator sets, in the config or at the shell."""

from sixgate.gateway import ConfigError, Host, Refused, SessionKey
from sixgate.gateway.text import suggestion
from sixgate.plugins.schedules import timing
from sixgate.plugins.schedules.jobs import Plan
from sixgate.plugins.schedules.settings import JobSettings, ScheduleSettings


def configured_jobs(host: Host) -> dict[str, tuple[str, int | None, Plan]]:
    """Each job's sender, first run and plan, by its name. It also sets the default zone. Raises `ConfigError`."""
    settings = host.section("schedules", ScheduleSettings)
    configured = {}
    key = "schedules.timezone"
    try:
        host.people.zones.default = str(timing.zone_of(settings.timezone))
        for name, job in settings.jobs.items():
            key = f"schedules.jobs.{name}"
            sender, plan = planned(host, job)
            due = timing.first_run(plan.when, plan.zone, host.now())
            timing.check_not_too_far(due, host.now())
            configured[name] = sender, due if due > host.now() else None, plan
    except Refused as error:
        raise ConfigError(str(error), key=key) from None
    return configured


def planned(host: Host, job: JobSettings) -> tuple[str, Plan]:
    """The sender and the plan of one of the operator's jobs. Raises `Refused`."""
    channel, _, chat = job.to.partition(":")
    if channel not in host.channels or not chat:
        raise Refused(f"Write `to` as CHANNEL:CHAT; {suggestion(channel, host.channels)}")
    if job.agent and job.agent not in (known := {*host.agents, *host.turns.delegates}):
        raise Refused(f"There is no agent `{job.agent}`; {suggestion(job.agent, known)}")
    person = next(iter(host.channels[channel].owners), f"{host.channels[channel].platform}:{chat}")
    sender = host.people.permissions.roster.id_of(job.sender) if job.sender else person
    plan = Plan(
        session=SessionKey(channel, chat),
        private=sender == person,
        text=job.text,
        asks=job.ask or bool(job.agent),
        agent=job.agent,
        when=job.when.strip(),
        zone=job.timezone or host.section("schedules", ScheduleSettings).timezone,
        provenance="trusted",
        by_operator=True,
    )
    return sender, plan

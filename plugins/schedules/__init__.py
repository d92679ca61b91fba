"""Reminders and recurring jobs, from chat, the config and the CLI."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import AsyncGenerator, Iterable, Mapping
from functools import partial
from typing import Any

import msgspec

from sixgate.gateway import (
    AdminCommand,
    Command,
    CommandCall,
    ConsolePage,
    ContextSource,
    Host,
    Incoming,
    JsonObject,
    Refused,
    SixgateError,
    Tool,
    ToolOutput,
    Turn,
    hookimpl,
    least_trusted,
    notice,
    tool,
)
from sixgate.gateway.concurrency import in_thread
from sixgate.plugins.schedules import timing
from sixgate.plugins.schedules.configured import planned
from sixgate.plugins.schedules.jobs import may_schedule
from sixgate.plugins.schedules.runner import Runner
from sixgate.plugins.schedules.settings import JobSettings, ScheduleSettings
lazy from sixgate.plugins.schedules import listing, phrases
lazy from sixgate.plugins.schedules.page import SchedulesPage
lazy from sixgate.plugins.schedules.scheduler import LONGEST_TEXT, LONGEST_TIME, Scheduler
lazy from sixgate.plugins.schedules.zones import zone_named


@hookimpl
def sixgate_sections() -> Mapping[str, Any]:
    return {"schedules": ScheduleSettings}


@hookimpl
def sixgate_tools(host: Host) -> Iterable[Tool]:
    async def schedule(when: str, text: str, turn: Turn, timezone: str = "", ask: bool = False) -> str:
        """Send `text` here later; with `ask`, do it as a task then. `when`: 20m, 2030-01-31T08:15 or a cron line."""
        return await host.shared(Scheduler).add_here(turn.origin, when, text, timezone, ask, turn.provenance)

    async def schedules(turn: Turn, cancel: int = 0) -> str | ToolOutput:
        """List the user's schedules, or cancel one."""
        scheduler = host.shared(Scheduler)
        if cancel:
            return await scheduler.manage("cancel", cancel, turn.origin)
        found = await scheduler.listed(turn.origin)
        provenance = least_trusted(*(job.plan.provenance for job in found))
        return ToolOutput(listing.listing(found, turn.origin, scheduler.zone_for(turn.origin)), provenance=provenance)

    async def set_timezone(zone: str, turn: Turn) -> str:
        """Save the user's own time zone, such as Europe/Madrid."""
        if turn.origin.unprompted:
            raise Refused("A scheduled job cannot change the time zone.")
        return await _timezone(host, turn.origin, zone)

    async def only_to_cancel(arguments: JsonObject, turn: Turn) -> str:
        return "schedules" if arguments.get("cancel") else ""

    def has_chat(turn: Turn) -> bool:
        return turn.origin.session.channel in host.channels

    return [
        tool(schedule, group="schedule", offered=has_chat),
        tool(schedules, group="schedule", offered=has_chat, consent=only_to_cancel),
        tool(set_timezone, group="schedule", offered=has_chat),
    ]


async def _timezone(host: Host, message: Incoming, written: str) -> str:
    """Set the sender's zone if one is written, and say what time it is for them."""
    zones = host.people.zones
    if written.lower() == "reset":
        await zones.choose(message.sender, None)
    elif written:
        await zones.choose(message.sender, await in_thread(message.sender, partial(zone_named, written)))
    now = timing.shown(host.now(), str(zones.of(message)))
    if written:
        return notice(t"Saved. Your time is now {now}.")
    return notice(t"Your time is {now}. To change the zone, write `/timezone Europe/Madrid` or `/timezone reset`.")


@hookimpl
def sixgate_context(host: Host) -> Iterable[ContextSource]:
    return [host.shared(Runner)]


@hookimpl
def sixgate_commands(host: Host) -> Iterable[Command]:
    async def remind(call: CommandCall) -> str:
        if not may_schedule(call.rights):
            raise Refused(notice("You do not have permission to set reminders here."))
        if len(call.argument) > LONGEST_TEXT + LONGEST_TIME:
            raise Refused(notice(t"The text must have 1 to {LONGEST_TEXT:,} characters."))
        when, text = await in_thread(call.message.sender, partial(phrases.split, call.argument))
        return await host.shared(Scheduler).add_here(
            call.message, when, text, "", asks=False, provenance=call.message.provenance
        )

    async def timezone(call: CommandCall) -> str:
        return await _timezone(host, call.message, call.argument)

    async def schedules(call: CommandCall) -> str:
        written = re.fullmatch(r"(?:(cancel|resume)\s+([0-9]{1,18}))?", call.argument.lower())
        if written is None:
            raise Refused(notice("Write it as `/schedules`, `/schedules cancel NUMBER` or `/schedules resume NUMBER`."))
        return await host.shared(Scheduler).manage(
            written[1] or "list", int(written[2] or 0), call.message, moderator=call.rights.manage_chat
        )

    return [
        Command("remind", notice("set a reminder"), remind),
        Command("schedules", notice("list, cancel or resume your schedules"), schedules),
        Command("timezone", notice("show or set your time zone"), timezone),
    ]


async def _admin(host: Host, args: Namespace) -> AsyncGenerator[str]:
    scheduler = host.shared(Scheduler)
    if args.action != "add":
        yield await scheduler.manage(args.action, args.id, None)
    elif args.when and args.to and (args.text or "").strip():
        sender, plan = planned(host, msgspec.convert(vars(args), JobSettings))
        yield await scheduler.add(sender, plan, plan.zone)
    else:
        raise SixgateError("`add` needs --when, --to and --text")


def _arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["list", "add", "cancel", "resume"],
        default="list",
        help="`add` needs --when, --to and --text, and `resume` restarts a paused job (default: list)",
    )
    parser.add_argument("id", nargs="?", type=int, default=0, help="the number of the job to cancel or resume")
    parser.add_argument("--when", help="when it runs, such as 20m, 08:15, 2030-01-31T08:15 or a cron line")
    parser.add_argument("--to", metavar="CHANNEL:CHAT", help="where to send it, such as telegram:1001")
    parser.add_argument("--text", help="the reminder, or with --ask the task")
    parser.add_argument("--ask", action="store_true", help="give the text to the agent as a task")
    parser.add_argument("--agent", default="", help="the agent, workflow or team that gets the task")
    parser.add_argument(
        "--sender", default="", help="the person whose rights and budget the job uses; needed for a group"
    )
    parser.add_argument("--timezone", default="", help="the zone of --when, such as Europe/Madrid")


@hookimpl
def sixgate_console_pages(host: Host) -> list[ConsolePage]:
    return [SchedulesPage(host).page()]


@hookimpl
def sixgate_cli() -> Iterable[AdminCommand]:
    return [AdminCommand("schedules", "list, add, cancel or resume schedules", _admin, _arguments)]

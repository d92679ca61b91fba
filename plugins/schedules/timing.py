"""When a job is due."""

import itertools
import re
from datetime import UTC, datetime, tzinfo
from itertools import pairwise
lazy from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

lazy from cronsim import CronSim, CronSimError

from sixgate.gateway import Refused, notice
lazy from sixgate.plugins.schedules.moments import moment_of
lazy from sixgate.plugins.schedules.zones import zone_named

_CRON = re.compile(r"(?:[0-9*][0-9*/,-]*\s+){2}[0-9*L][0-9*/,LW-]*\s+\S+\s+\S+", re.IGNORECASE)
SHORTEST_INTERVAL = 300
_FURTHEST_YEARS = 100
_WEEKDAYS = (notice("Mon"), notice("Tue"), notice("Wed"), notice("Thu"), notice("Fri"), notice("Sat"), notice("Sun"))


def zone_of(name: str) -> tzinfo:
    """The zone that a job or the config names. Raises `Refused`."""
    if name == "UTC":  # the default, for which `zoneinfo` need not be loaded
        return UTC
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        return zone_named(name)


def is_cron(when: str) -> bool:
    """Whether it has the form of a cron line, which five words such as `next friday at 9 pm` do not."""
    return _CRON.fullmatch(when.strip()) is not None


def next_run(cron: str, zone: str, after: float) -> int:
    """A time that the clocks skip or repeat comes once."""
    try:
        return int(next(CronSim(cron, datetime.fromtimestamp(after, zone_of(zone)))).timestamp())
    except (CronSimError, StopIteration) as error:
        raise Refused(notice(t"`{cron}` is not a valid cron expression, or is never due: {error}")) from None


def first_moment(when: str, zone: str, now: float) -> datetime:
    """`when` is a cron line, or a time in words. Its first use is slow, so a running daemon calls it in a thread."""
    if is_cron(when):
        return datetime.fromtimestamp(next_run(when, zone, now), zone_of(zone))
    return moment_of(when, zone_of(zone), now)


def first_run(when: str, zone: str, now: float) -> int:
    """`first_moment` as a Unix time."""
    return int(first_moment(when, zone, now).timestamp())


def confirmed(moment: datetime, zone: str) -> str:
    """A time in its reader's zone, after the zone in which it was written if that is another."""
    own = shown(moment.timestamp(), zone)
    if isinstance(moment.tzinfo, ZoneInfo) and moment.tzinfo.key != zone:
        return shown(moment.timestamp(), moment.tzinfo.key) + " (" + own + ")"
    return own


def check_not_too_far(due: int, now: float) -> None:
    """Raises `Refused` for a time that can only be a mistake."""
    if due - now > _FURTHEST_YEARS * 366 * 86400:
        raise Refused(notice(t"That is too far off; choose a time within {_FURTHEST_YEARS} years."))


def shortest_gap(cron: str, zone: str, now: float) -> int:
    runs = itertools.accumulate(
        range(60), lambda last, _: next_run(cron, zone, last), initial=next_run(cron, zone, now)
    )
    return min(later - earlier for earlier, later in pairwise(runs))


def shown(at: float, zone: str) -> str:
    """A stored time as people read it. It never fails, so that one job cannot break a list."""
    try:
        local = datetime.fromtimestamp(at, zone_of(zone))
        return _WEEKDAYS[local.weekday()] + f" {local:%Y-%m-%d %H:%M} {local.tzinfo}"
    except Refused, ValueError, OverflowError, OSError:
        return notice("at a time that cannot be shown")

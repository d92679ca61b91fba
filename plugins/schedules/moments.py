"""Working out the moment that a written time means, from all of its words or not at all."""

import re
from datetime import date, datetime, time, timedelta, tzinfo

from dateutil import parser
from dateutil.relativedelta import relativedelta

from sixgate.gateway import Refused, notice
from sixgate.plugins.schedules import phrases
from sixgate.plugins.schedules.zones import fixed_offset, zone_named

_USUAL_HOURS = {"": 9, "morning": 9, "afternoon": 15, "evening": 19, "night": 21}
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_COUNTS: dict[str, float] = {"half a": 0.5, "half an": 0.5, "a": 1, "an": 1, "next": 1}
_COUNTS |= {word: number for number, word in enumerate(phrases.NUMBER_WORDS, 1)}
_AND_A_HALF = " and a half"
_AMOUNT = re.compile(
    rf"([0-9.]+|\b(?:{'|'.join(_COUNTS)})(?= ))({_AND_A_HALF})? ?({phrases.UNIT})(?![a-z])({_AND_A_HALF})?"
)
_LEAD_IN = re.compile(r"^(?:(?:at|on|in|by) |@ ?)")


def moment_of(when: str, zone: tzinfo, now: float) -> datetime:
    """The moment, in the zone that `when` names or else in `zone`. Raises `Refused`."""
    try:
        return _read(when, zone, now)
    except ValueError, OverflowError:
        raise Refused(
            notice(t"I cannot read `{when}` as a time. Write `20m`, `08:15`, `tomorrow at 9` or `2030-01-31 08:15`.")
        ) from None


def _read(when: str, zone: tzinfo, now: float) -> datetime:
    said = _by_kind(when)
    if "repeat" in said:
        raise Refused(notice("For a reminder that repeats, ask me in an ordinary message, or give a cron expression."))
    if "zone" in said:
        zone = zone_named(said.pop("zone").removesuffix(" time"))
    elif "offset" in said:
        zone = fixed_offset(said.pop("offset"))
    if not said or "offset" in said or ("stamp" in said and len(said) > 1):
        raise ValueError(when)
    if "stamp" in said:
        stamp = parser.isoparse(said["stamp"].upper())
        return stamp if stamp.tzinfo else stamp.replace(tzinfo=zone)

    local = datetime.fromtimestamp(int(now), zone)
    if "delay" in said:
        days, seconds = _delay(said["delay"])
        start = local + days if days else local
        if len(said) == 1:
            return datetime.fromtimestamp(start.timestamp() + seconds, zone)
        if seconds or said.keys() & {"date", "day", "weekday"}:
            raise ValueError(when)
        candidates = [start.date()]
    else:
        candidates = _days(said, local.date())

    since_midnight = _time_of_day(said)
    if not said.keys() & {"date", "day", "weekday", "delay"}:
        since_midnight %= timedelta(days=1)
    # Adding to an aware time goes by the wall clock, so a day on which the clocks change needs no care.
    moments = [datetime.combine(day, time(), zone) + since_midnight for day in candidates]
    return next((moment for moment in moments if moment.timestamp() > now), moments[-1])


def _by_kind(when: str) -> dict[str, str]:
    """The words of each kind of piece. Raises `ValueError` if a word is left over or something is said twice."""
    found = phrases.runs(when)
    if len(found) != 1 or when[: found[0][0].start].strip() or when[found[0][-1].end :].strip(" ."):
        raise ValueError(when)
    said: dict[str, str] = {}
    for piece in found[0]:
        if piece.kind in said and piece.kind != "delay":
            raise ValueError(when)
        said[piece.kind] = f"{said.get(piece.kind, '')} {_LEAD_IN.sub('', piece.words)}".strip()
    return said


def _delay(words: str) -> tuple[relativedelta, int]:
    """The part of a delay that goes by the calendar, and the seconds."""
    days = relativedelta()
    seconds = 0.0
    for written, half_before, unit, half_after in _AMOUNT.findall(words):
        count = _COUNTS.get(written) or float(written)
        if half_before or half_after:
            count += 0.5
        if unit.startswith(("mo", "y")):
            months = count * 12 if unit[0] == "y" else count
            if months % 1:
                raise ValueError(words)
            days += relativedelta(months=int(months))
        elif unit[0] in "dw":
            whole, fraction = divmod(count * 7 if unit[0] == "w" else count, 1)
            days += relativedelta(days=int(whole))
            seconds += fraction * 86400
        else:
            seconds += count * _UNIT_SECONDS[unit[0]]
    return days, round(seconds)


def _days(said: dict[str, str], today: date) -> list[date]:
    """The days that the words can mean, earliest first."""
    days = [today + timedelta(days=ahead) for ahead in range(8)]
    if "day" in said:
        days = [days[len(re.findall("tomorrow|tmr", said["day"])) + said["day"].count("after ")]]
    if "date" in said:
        dates = _dates(said["date"], today)
        days = [day for day in dates if day in days] if "day" in said else dates
    if "weekday" in said:
        name = said["weekday"].removeprefix("next ").removeprefix("this ")[:3]
        days = [day for day in days if _WEEKDAYS[day.weekday()] == name]
        if said["weekday"].startswith("next "):
            days = [day for day in days if day != today]
    if not days:
        raise Refused(notice("That date does not fall on the day that you named. Give only one of the two."))
    return days


def _dates(words: str, today: date) -> list[date]:
    words = words.replace("the ", "")
    if re.fullmatch("[0-9]+(?:st|nd|rd|th)", words):
        return _days_of_month(int(words[:-2]), today)
    if re.match("[0-9]{4}", words):
        return [date(*map(int, re.split("[-/.]", words)))]
    if not re.search("[0-9]{4}", words):
        # In a leap year every date exists. With no year after it, dateutil would take the 45 of `feb 45` for one.
        day = parser.parse(f"{words} 2000").date()
        this_year = day + relativedelta(year=today.year)
        coming = this_year if this_year >= today else day + relativedelta(year=today.year + 1)
        return [coming.replace(day=day.day)]
    day_first = parser.parse(words, dayfirst=True).date()
    if "." not in words and day_first != parser.parse(words).date():
        raise Refused(notice(t"`{words}` can be read in two ways. Write the date as in `2030-01-31` or `31 Jan`."))
    return [day_first]


def _days_of_month(number: int, today: date) -> list[date]:
    """The next day with that number, and if that is today, whose hour may have passed, also the one after it."""
    coming = (today + timedelta(days=ahead) for ahead in range(63))
    days = [day for day in coming if day.day == number]
    if not days:
        raise ValueError(number)
    return days[:2] if days[0] == today else days[:1]


def _time_of_day(said: dict[str, str]) -> timedelta:
    """Counted from the day's start. The night belongs to the day before it, so it can be more than 24 hours."""
    parts = set(re.findall("morning|afternoon|evening|(?<!mid)night", " ".join(said.values())))
    if len(parts) > 1:
        raise ValueError(parts)
    part = parts.pop() if parts else ""
    words = said.get("clock", "")
    if not words:
        return timedelta(hours=_USUAL_HOURS[part])
    if "midnight" in words:
        return timedelta(hours=24)
    if "noon" in words or "midday" in words:
        return timedelta(hours=12)

    words = re.sub(r" o.?clock", "", re.sub(r"(?<=[0-9])\.(?=[0-9])", ":", words))
    bare_hour = words
    past = re.fullmatch(r"(?:a )?(half|quarter) past ([0-9]+|[a-z]+)(.*)", words)
    if past:
        hour_written = str(_COUNTS.get(past[2], past[2]))
        bare_hour = hour_written + past[3]
        words = f"{hour_written}:{30 if past[1] == 'half' else 15}{past[3]}"
    if bare_hour.isdigit() and not part and 1 <= int(bare_hour) <= 6:
        raise Refused(notice(t"Say whether that is `{words}am` or `{words}pm`."))
    clock = parser.parse(f"{words}:00" if words.isdigit() else words).time()
    hour = clock.hour
    if part and "m" not in words and 1 <= hour <= 12:
        is_small_hour = part == "morning" or (part == "night" and hour % 12 < 6)
        hour = hour % 12 if is_small_hour else hour % 12 + 12
    if part == "night" and hour < 6:
        hour += 24
    if part and (part == "morning") != (hour < 12):
        raise ValueError(words)
    return timedelta(hours=hour, minutes=clock.minute, seconds=clock.second)

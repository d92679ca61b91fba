"""Time zones, by the names that people write."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
lazy import difflib
lazy from importlib import resources
lazy from zoneinfo import ZoneInfo, available_timezones

from sixgate.gateway import Refused, notice

# People write CET or EST all year round, so each stands for a place and follows its summer time.
_SHORT_NAMES = {
    "UTC": "UTC GMT",
    "Europe/London": "BST",
    "Europe/Brussels": "CET CEST MEZ MESZ",
    "Europe/Athens": "EET EEST",
    "Europe/Moscow": "MSK МСК",
    "America/New_York": "ET EST EDT Eastern",
    "America/Chicago": "CT Central",
    "America/Denver": "MT MST MDT Mountain",
    "America/Los_Angeles": "PT PST PDT Pacific",
    "America/Sao_Paulo": "BRT",
    "Asia/Hong_Kong": "HKT",
    "Asia/Singapore": "SGT",
    "Asia/Seoul": "KST",
    "Asia/Tokyo": "JST",
    "Australia/Sydney": "AEST AEDT",
    "Pacific/Auckland": "NZST NZDT",
}
SHORT_NAMES = {short.lower(): zone for zone, names in _SHORT_NAMES.items() for short in names.split()}
_COUNTRY_ALIASES = {
    "US": ("us", "usa"),
    "GB": ("uk", "united_kingdom", "great_britain", "england", "scotland", "wales"),
    "AE": ("uae",),
    "CZ": ("czechia",),
}
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-]) ?([0-9]{1,2}?)(?::?([0-5][0-9]))?")
_CLOSE_ENOUGH = 0.82  # two swapped letters in `Madrid` pass


@cache
def _by_any_name() -> dict[str, str]:
    """Each zone by its full name, its city and its short names, in lower case. It reads every zone's file."""
    zones = sorted(zone for zone in available_timezones() if zone != "localtime")
    # `Etc/GMT+2` is two hours behind UTC, which is the opposite of what people mean by GMT+2.
    cities = {zone.rpartition("/")[2].lower(): zone for zone in zones if not zone.startswith("Etc/")}
    return cities | {zone.lower(): zone for zone in zones} | SHORT_NAMES


def places() -> list[str]:
    """The one- and two-word names that `zone_named` knows, such as `new york`."""
    return [name.replace("_", " ") for name in _by_any_name() if name.replace("_", "").isalpha()]


def _table(name: str) -> list[list[str]]:
    text = resources.files("tzdata").joinpath("zoneinfo", name).read_text(encoding="utf-8")
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


def _key(name: str) -> str:
    return "_".join(name.lower().replace("&", "and").replace("’", "'").split())


@cache
def _by_country() -> dict[str, list[str]]:
    """Each country's zones, or only the one that tzdata describes as that of most of the country."""
    every: dict[str, list[str]] = {}
    main: dict[str, list[str]] = {}
    for code, _, zone, *comment in _table("zone.tab"):
        every.setdefault(code, []).append(zone)
        if re.search(r"^most of |\(mainland\)", "".join(comment)):
            main[code] = [zone]
    countries: dict[str, list[str]] = {}
    for code, name in _table("iso3166.tab"):
        # The table has `Korea (South)` for what people call South Korea, or just Korea.
        plain, _, qualifier = name.removesuffix(")").partition(" (")
        for each in {_key(plain), _key(f"{qualifier} {plain}"), *_COUNTRY_ALIASES.get(code, ())}:
            countries.setdefault(each, []).extend(main.get(code) or every.get(code, []))
    return {name: zones for name, zones in countries.items() if zones}


def _one_for_each_clock(zones: list[str]) -> list[str]:
    """Leaves out a zone whose clocks agree with an earlier one's all this year."""
    months = [datetime(datetime.now().year, month, 15) for month in range(1, 13)]
    first: dict[tuple[timedelta | None, ...], str] = {}
    for zone in zones:
        first.setdefault(tuple(map(ZoneInfo(zone).utcoffset, months)), zone)
    return list(first.values())


def fixed_offset(written: str) -> tzinfo:
    """The zone for `UTC+5:30` or `-0300`, which has no summer time. Raises `ValueError`."""
    found = _OFFSET.fullmatch(written.strip().lower().replace("−", "-"))
    if not found or int(found[2]) > 14:
        raise ValueError(written)
    ahead = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
    return timezone(ahead if found[1] == "+" else -ahead)


def zone_named(written: str) -> tzinfo:
    """The zone for `Europe/Madrid`, `new york`, `Spain`, `CET` or `UTC+2`; `str` gives its name. Raises `Refused`.

    The first call is slow.
    """
    with suppress(ValueError):
        return fixed_offset(written)
    name = _key(written)
    if name in _by_country():
        zones = _one_for_each_clock(_by_country()[name])
        if len(zones) == 1:
            return ZoneInfo(zones[0])
        choices = ", ".join(f"`{zone}`" for zone in zones)
        raise Refused(notice(t"`{written}` has several time zones. Choose one: {choices}."))
    known = _by_any_name()
    if name in known:
        return ZoneInfo(known[name])
    # Only the city is compared, since a shared `America/` would make any two names look alike.
    close = difflib.get_close_matches(name.rpartition("/")[2][:60], known, n=1, cutoff=_CLOSE_ENOUGH)
    if close:
        example = known[close[0]]
        raise Refused(notice(t"There is no time zone `{written}`; write one such as `{example}`."))
    raise Refused(notice(t"I know no time zone `{written}`. Write your country, or an offset such as `UTC+2`."))

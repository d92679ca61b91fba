"""Which time zone each person is in."""

from datetime import UTC, datetime, tzinfo
from functools import lru_cache
lazy from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sixgate.gateway.access.preferences import Preferences
from sixgate.gateway.values.messages import Incoming

_KEY = "timezone"


class TimeZones:
    """`host.people.zones`: the zone that a person chose, else their platform profile's, else the configured one."""

    def __init__(self, preferences: Preferences) -> None:
        self.default = "UTC"
        """The name of the configured zone."""
        self._preferences = preferences

    def of(self, message: Incoming) -> tzinfo:
        """The zone of a message's sender. `str` gives its name, such as `Europe/Madrid` or `UTC+05:30`."""
        chosen = self._preferences.get(message.sender, _KEY)
        return _known(chosen) or _known(message.timezone) or _known(self.default) or UTC

    async def choose(self, person: str, zone: tzinfo | None) -> None:
        """Store a person's choice, or with None remove it."""
        await self._preferences.set(person, _KEY, str(zone) if zone else "")


@lru_cache(maxsize=1024)  # `ZoneInfo` itself keeps only eight, and reads a file for any other
def _known(name: str) -> tzinfo | None:
    if name == "UTC":  # the default, for which `zoneinfo` need not be loaded
        return UTC
    try:
        if name.startswith(("UTC+", "UTC-")):
            return datetime.strptime(name, "UTC%z").tzinfo
        return ZoneInfo(name) if name else None
    except ZoneInfoNotFoundError, ValueError, OSError:
        return None

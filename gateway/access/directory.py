"""`host.people.directory`: listing and searching everyone whom the bot knows."""

from sixgate.gateway.access.permissions import Permissions
from sixgate.gateway.access.roster import BANNED
from sixgate.gateway.store.database import Database
from sixgate.gateway.values.text import folded, valid_unicode
lazy from sixgate.gateway.store import directory
lazy from sixgate.gateway.store.directory import Wanted


class Directory:
    """Those who have written to the bot, were granted a level or banned, or are named in the config."""

    def __init__(self, store: Database, permissions: Permissions) -> None:
        self._store = store
        self._permissions = permissions

    async def page(self, *, search: str = "", level: str = "", after: str = "", limit: int = 50) -> list[str]:
        """The ids that follow `after`, in order. `search` is part of an id, a display name or an @name.

        With `level`, which may be "banned", it lists only those to whom a grant or the config gives that by name.
        """
        wanted = Wanted(folded(_storable(search).strip()), _storable(after), limit)
        configured = self._configured()
        if level:
            granted = self._permissions.granted
            ids = [id for id, given in configured.items() if given == level and granted.get(id, level) == level]
            return await self._store.run(directory.among, ids, _storable(level), wanted)
        found = set(configured)
        # Each table has a transaction of its own, so that turns fit between the scans of a search.
        for column in (*directory.OF_IDS, *(directory.OF_NAMES if wanted.search else ())):
            found.update(await self._store.run(directory.in_column, column, wanted))
        return await self._store.run(directory.among, found, "", wanted)

    async def groups_written_in(self, person: str) -> set[str]:
        """The groups in which a person has written to the bot, each as `platform:id`."""
        return await self._store.run(directory.groups_written_in, person)

    def _configured(self) -> dict[str, str]:
        """The people whom the config names, each with the level that it gives them by name, if any."""
        roster = self._permissions.roster
        named = set(roster.people).union(*roster.members.values(), *roster.links)
        levels = dict.fromkeys(named, "") | roster.listed | dict.fromkeys(roster.banned, BANNED)
        return {id: level for id, level in levels.items() if not id.endswith(":*")}


def _storable(text: str) -> str:
    return valid_unicode(text).replace("\0", "")

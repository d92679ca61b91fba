"""What the channel keeps in the store: how far it has read, and each person's direct room."""

from sixgate.gateway import NOBODY, Cache, Host, Sql, Table

_MIGRATIONS = [
    [
        "CREATE TABLE matrix_positions (bot TEXT PRIMARY KEY, since TEXT NOT NULL)",
        "CREATE TABLE matrix_directs"
        " (person TEXT NOT NULL, bot TEXT NOT NULL, room TEXT NOT NULL, PRIMARY KEY (person, bot))",
    ]
]
_TABLES = [
    Table("matrix_positions", NOBODY, key=("bot",)),
    Table("matrix_directs", "person = ?1", key=("person", "bot"), contents=("room",)),
]
_MOST_DIRECTS = 10_000
_DIRECTS_SECONDS = 3600
_SAVE_POSITION = "INSERT INTO matrix_positions VALUES (?, ?) ON CONFLICT (bot) DO UPDATE SET since = excluded.since"
_SAVE_DIRECT = (
    "INSERT INTO matrix_directs VALUES (?, ?, ?) ON CONFLICT (person, bot) DO UPDATE SET room = excluded.room"
)


def declare_tables(host: Host) -> None:
    """Call it while the channel is built."""
    host.store.declare("matrix", _MIGRATIONS, _TABLES)


class Records:
    """One bot's rows."""

    def __init__(self, host: Host, bot: str) -> None:
        self._store = host.store
        self._bot = bot
        self._directs: Cache[str, str] = Cache(_MOST_DIRECTS, seconds=_DIRECTS_SECONDS)

    async def position(self) -> str:
        """The sync token up to which every message is stored, or "" before the first start."""
        return await self._store.run(_value, "SELECT since FROM matrix_positions WHERE bot = ?", (self._bot,))

    async def save_position(self, since: str) -> None:
        """A position that is lost in a power cut only brings repeats, which the gateway drops."""
        await self._store.run(_write, _SAVE_POSITION, (self._bot, since))

    async def direct_room(self, person: str) -> str:
        """The direct room in which a person last wrote, or ""."""
        room = self._directs.get(person)
        if room is None:
            query = "SELECT room FROM matrix_directs WHERE person = ? AND bot = ?"
            room = await self._store.run(_value, query, (f"matrix:{person}", self._bot))
            self._directs.add(person, room)
        return room

    async def save_direct_room(self, person: str, room: str) -> None:
        """Have the person's private replies go to this room."""
        if await self.direct_room(person) != room:
            await self._store.run(_write, _SAVE_DIRECT, (f"matrix:{person}", self._bot, room))
            self._directs.put(person, room)

    def forget(self, person: str) -> None:
        """Drop from memory the room of someone who was erased, so that it is stored again if they come back."""
        if person:
            self._directs.pop(person.removeprefix("matrix:"))
        else:
            self._directs = Cache(_MOST_DIRECTS, seconds=_DIRECTS_SECONDS)


def _value(sql: Sql, query: str, values: tuple[str, ...]) -> str:
    row = sql.execute(query, values).fetchone()
    return row[0] if row else ""


def _write(sql: Sql, statement: str, values: tuple[str, ...]) -> None:
    sql.execute(statement, values)

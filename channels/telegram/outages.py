"""Noticing an outage that lasted longer than Telegram keeps updates. A bot has no history to read them from."""

from collections.abc import Callable

import trio

from sixgate.channels.kit import alert_if_too_old
from sixgate.gateway import NOBODY, Host, Sql, Table

_MIGRATIONS = [["CREATE TABLE telegram_progress_times (bot TEXT PRIMARY KEY, heard INTEGER NOT NULL)"]]
_KEPT_SECONDS = 86400
_NOTE_SECONDS = 600


class Outages:
    """Keeps in the store roughly when updates last arrived."""

    def __init__(self, name: str, host: Host) -> None:
        self._name = name
        self._host = host
        self._heard = trio.Event()
        host.store.declare("telegram_progress", _MIGRATIONS, [Table("telegram_progress_times", NOBODY)])

    def noting(self, alive: Callable[[], None]) -> Callable[[], None]:
        """Wrap the function by which a source of updates reports progress."""

        def note() -> None:
            self._heard.set()
            alive()

        return note

    async def watch(self, bot: str, *, is_polled: bool) -> None:
        """Alert the owners to each such outage. A webhook reports progress only once, so it counts while it runs."""
        async with trio.open_nursery() as nursery:
            while True:
                await self._heard.wait()
                now = self._host.now()
                before = await self._host.store.persist(_replace_time, bot, int(now))
                nursery.start_soon(alert_if_too_old, self._name, self._host, before, now - _KEPT_SECONDS)
                await trio.sleep(_NOTE_SECONDS)
                if is_polled:
                    self._heard = trio.Event()


def _replace_time(sql: Sql, bot: str, now: int) -> int:
    """Returns the time that was stored before, or `now` at the first start."""
    rows = sql.execute("SELECT heard FROM telegram_progress_times WHERE bot = ?", (bot,)).fetchall()
    sql.execute(
        "INSERT INTO telegram_progress_times VALUES (?1, ?2) ON CONFLICT (bot) DO UPDATE SET heard = ?2", (bot, now)
    )
    return int(rows[0][0]) if rows else now

"""The service that waits for hand-offs."""

from math import inf

import trio

from sixgate.gateway import Host
from sixgate.gateway.storage import Bell
from sixgate.plugins.handoff import records
from sixgate.plugins.handoff.records import TOPIC
lazy from sixgate.plugins.handoff.courier import Courier

LONGEST_SLEEP = 60  # the wall clock can be set, and another daemon can die before it announces a change


class Relay:
    """Sets a `Courier` to work while there are hand-offs."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store

    async def serve(self, task_status: trio.TaskStatus[None]) -> None:
        """Rest until there is a hand-off, and then work on one daemon, which keeps the lines in order."""
        with Bell(self._store, TOPIC) as bell:
            task_status.started()
            while True:
                is_open = await self._store.persist(records.select, "ending = '' LIMIT 1")
                if is_open or await self._store.persist(records.with_unsent_lines):
                    await self._host.node.alone("handoff", Courier(self._host).work)
                await bell.wait(LONGEST_SLEEP if self._store.shared else inf)

"""Looking for work that no node is doing: after a start or another node's end, or when there is room again."""

import random
from collections.abc import Mapping

import trio

from sixgate.gateway.bus.messenger import Messenger
from sixgate.gateway.bus.workload import Workload
from sixgate.gateway.pipeline.profile import Provider
from sixgate.gateway.store import ledger, takeover
from sixgate.gateway.store.database import Bell
from sixgate.gateway.store.nodes import WORK
from sixgate.gateway.values.errors import StoreError

_PAUSE_SECONDS = 0.02


async def recover_work(workload: Workload, messenger: Messenger, providers: Mapping[str, Provider], bell: Bell) -> None:
    store, node = workload.store, workload.node
    looked_at = trio.current_time()
    while True:
        await bell.wait(node.tick)
        try:
            if handed_on := workload.handed_on[:]:
                await store.run(takeover.let_go, node.id, handed_on)
                del workload.handed_on[: len(handed_on)]
                await store.announce(WORK)
            if not workload.draining and node.is_steady:
                room = workload.room
                if trio.current_time() - looked_at >= node.tick:  # lanes that wait on a tool leave the model free
                    room = max(room, sum(provider.slots.free for provider in providers.values()))
                    looked_at = trio.current_time()
                    await store.run(ledger.settle_for_dead)
                    for bus in list(messenger.buses.values()):
                        await bus.pick_up_own()
                before, buses = workload.lanes, list(messenger.buses.values())
                random.shuffle(buses)
                workload.left_waiting = False
                for bus in buses:
                    if await bus.pick_up(room - max(workload.lanes - before, 0)):
                        workload.left_waiting = True
        except StoreError:
            await trio.sleep(1)
            bell.ring()
        await trio.sleep(_PAUSE_SECONDS)

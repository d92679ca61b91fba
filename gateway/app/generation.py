"""All that one config runs. A reload starts a second beside it, which takes over as a second daemon would."""

import logging
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from math import inf
from typing import TYPE_CHECKING

import trio

from sixgate.gateway.app.application import Application
from sixgate.gateway.app.supervise import SupervisedChannel
from sixgate.gateway.bus.answerer import Answerer
from sixgate.gateway.bus.bus import Bus
from sixgate.gateway.bus.meter import BudgetAlerts
from sixgate.gateway.bus.recovery import recover_work
from sixgate.gateway.bus.workload import Workload
from sixgate.gateway.net.bridge.network import Network
from sixgate.gateway.store.database import Bell
from sixgate.gateway.store.inbox import CORRECTIONS
from sixgate.gateway.store.nodes import WORK
from sixgate.gateway.store.stopping import STOPPED_SENDERS, STOPS

log = logging.getLogger(__name__)

if TYPE_CHECKING:
    from sixgate.gateway.net.bridge.loop import Bridge

_LEAST_CAPACITY = 2000
_LAST_REQUESTS_SECONDS = 1


class Generation:
    """An `Application` with its channels, lanes and deliveries."""

    def __init__(self, application: Application, network: Network | None, channels: Collection[str] | None) -> None:
        self.application = application
        self.host = host = application.host
        self._network = network
        self.channels = [
            SupervisedChannel(name, channel, host.events)
            for name, channel in host.channels.items()
            if channels is None or name in channels
        ]
        self.retired = trio.Event()
        self._grace = trio.CancelScope()
        self._stopping = trio.Event()
        self._ended = trio.Event()
        self._earlier_ends: list[trio.Event] = []

    async def run(self, bridge: Bridge | None, task_status: trio.TaskStatus[None]) -> None:
        async with AsyncExitStack() as stack:
            if self._network:
                await stack.enter_async_context(self._network.opened(bridge))
            background = await stack.enter_async_context(self.application.services_running())
            async with trio.open_nursery() as connections:
                await self._serve(background, connections, task_status)
                self.host.node.step_down()
                await self.host.node.wait_for_jobs()
                self._ended.set()
                while self._earlier_ends:  # their last turns look rights up through this config's channels
                    await self._earlier_ends.pop().wait()
                connections.cancel_scope.cancel()

    def hand_over(self, successor: Generation) -> None:
        """Have the background jobs and each channel make way for those of a newer config, and apply its rights."""
        self.host.node.step_down()
        self.host.people.permissions.successor = successor.host.people.permissions
        self._earlier_ends.clear()
        successor._earlier_ends.append(self._ended)
        self.host.turns.stop_unstored(successor.host.people.permissions.is_banned)
        by_name = {channel.name: channel for channel in successor.channels}
        for channel in self.channels:
            if channel.name in by_name:
                channel.hand_over(by_name[channel.name])

    def retire(self, grace_seconds: float) -> None:
        """Stop taking messages, and give running turns at most so long."""
        self.retired.set()
        if grace_seconds < inf:
            self._stopping.set()
        self._grace.deadline = min(self._grace.deadline, trio.current_time() + grace_seconds)

    async def _serve(
        self, background: trio.Nursery, connections: trio.Nursery, task_status: trio.TaskStatus[None]
    ) -> None:
        """Shutdown is the way out of these blocks: intake stops, turns get their grace, and replies are flushed."""
        host = self.host
        with (
            Bell(host.store, WORK) as bell,
            host.store.hearing(STOPS, self._hear_stop),
            host.store.hearing(STOPPED_SENDERS, self._hear_stopped_sender),
            host.store.hearing(CORRECTIONS, self._hear_correction),
        ):
            async with self.application.serving() as deliveries, self._outboxes_open():
                with self._grace:
                    async with trio.open_nursery() as turns:
                        workload = Workload(
                            store=host.store,
                            node=host.node,
                            queue_size=host.config.gateway.queue_size,
                            turns=turns,
                            deliveries=deliveries,
                            capacity=self._capacity(),
                            wake_recovery=bell.ring,
                        )
                        background.start_soon(recover_work, workload, host.post, host.providers, bell)
                        try:
                            await self._take_in(workload, background, connections, task_status)
                        finally:
                            workload.draining = True
                        background.start_soon(self._skip_wait_for_approvals, turns)
                    while host.turns.live:  # those of HTTP callers, which have no lane
                        await trio.sleep(0.1)
                if self._grace.cancelled_caught:
                    log.info("unfinished turns will resume at the next start")

    async def _skip_wait_for_approvals(self, turns: trio.Nursery) -> None:
        """End the grace period once all that is left waits for approval. Questions outlast a restart."""
        await self._stopping.wait()
        live = self.host.turns.live.values()
        # A task with no live turn is a command, or a lane that is storing its reply.
        while not (live and len(live) == len(turns.child_tasks) and all(turn.work.only_waits for turn in live)):
            await trio.sleep(0.1)
        self._grace.cancel()

    @asynccontextmanager
    async def _outboxes_open(self) -> AsyncIterator[None]:
        """Services outlive the deliveries and may still post, so outboxes close even on a cancellation or an error."""
        try:
            yield
        finally:
            for bus in self.host.post.buses.values():
                bus.outbox.close()

    async def _take_in(
        self,
        workload: Workload,
        background: trio.Nursery,
        connections: trio.Nursery,
        task_status: trio.TaskStatus[None],
    ) -> None:
        host = self.host
        alerts = BudgetAlerts(host.post, workload.deliveries)
        answerer = Answerer(host.turns, self.application.command_services, alerts, host.node.id)
        make_bus = partial(Bus, workload=workload, admission=host.admission, answerer=answerer, commands=host.commands)
        for channel in self.channels:
            connections.start_soon(channel.run, workload, make_bus, host.post.buses, background)
        try:
            task_status.started()
            await self.retired.wait()
        finally:
            for channel in self.channels:
                channel.stop_listening()
            for channel in self.channels:
                await channel.wait_until_stopped()
        workload.draining = True
        if self._grace.deadline == inf:  # a reload: requests that were routed here a moment ago are still on their way
            await trio.sleep(_LAST_REQUESTS_SECONDS)

    def _capacity(self) -> int:
        """On a shared store a daemon takes no more than it can call models for, and leaves the rest to the others."""
        calls = sum(provider.settings.max_concurrent for provider in self.host.providers.values())
        return calls if self.host.store.shared else max(calls, _LEAST_CAPACITY)

    def _hear_stop(self, news: str) -> None:
        for bus in self.host.post.buses.values():
            bus.lanes.hear_stop(news)

    def _hear_stopped_sender(self, news: str) -> None:
        self.host.turns.stop_unstored(lambda sender: sender == news)

    def _hear_correction(self, news: str) -> None:
        for bus in self.host.post.buses.values():
            bus.lanes.hear_correction(news)

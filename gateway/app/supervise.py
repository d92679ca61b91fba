"""Keeping channels and services running, each apart from the others."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

import trio

from sixgate.gateway.bus.bus import Bus
from sixgate.gateway.bus.channel import Channel, connection_lock
from sixgate.gateway.bus.node import Node
from sixgate.gateway.bus.workload import Workload
from sixgate.gateway.pipeline.parts import Service
from sixgate.gateway.values.errors import FatalError, SixgateError, first_error
from sixgate.gateway.values.events import Events
from sixgate.gateway.values.loggable import loggable
from sixgate.gateway.values.timing import Backoff

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 60
_STEADY_SECONDS = 60

MakeBus = Callable[[str, str, Channel[Any]], Bus]
"""Is given a channel's name, its bot's own id, and the channel."""


class Supervised:
    """Restarts something with backoff until it is cancelled or fails for good."""

    def __init__(self, name: str, events: Events) -> None:
        self.name = name
        self.state = "starting"
        self._events = events

    async def keep_running(self, run: Callable[[], Awaitable[object]], progressed: Callable[[float], bool]) -> None:
        backoff = Backoff()
        while True:
            began = trio.current_time()
            try:
                await run()
                return
            except Exception as group:
                error = first_error(group)
                fatal = isinstance(error, FatalError)
                self.state = "failed" if fatal else "restarting"
                detail = None if isinstance(error, SixgateError) else error
                log.error(
                    "%s %s: %s",
                    self.name,
                    "has stopped" if fatal else "failed and will restart",
                    loggable(error),
                    exc_info=detail,
                )
                self._events.emit("system", "failed", f"system:{self.name}", {"error": str(error)})
                if fatal:
                    return
            if progressed(began):
                backoff.reset()
            await backoff.wait()


class SupervisedChannel(Supervised):
    """Connects a channel, keeps it listening, and knows how healthy it is."""

    def __init__(self, name: str, channel: Channel[Any], events: Events) -> None:
        super().__init__(name, events)
        self._channel = channel
        self.ready = trio.Event()
        """Set once it has connected, or waits only for another's connection to close."""
        self._running = trio.CancelScope()
        self._listening: trio.CancelScope | None = None
        self._listened = trio.Event()
        self._listened.set()
        self._stopping = False
        self._handed_over = False
        self._earlier_buses: list[Bus] = []
        self._bus: Bus | None = None
        self._listening_since = self._attempt_began = 0.0

    @property
    def health(self) -> str:
        """`ok` only while the channel makes real progress, and `standby` while another daemon listens for it."""
        if self.state != "listening":
            return self.state
        if self._channel.greets and self._last_progress < self._attempt_began:
            return "connecting"
        quiet = trio.current_time() - max(self._last_progress, self._listening_since)
        return "stalled" if quiet > (self._channel.stalled_after or float("inf")) else "ok"

    @property
    def _last_progress(self) -> float:
        return (self._bus and self._bus.last_progress) or -float("inf")

    async def run(self, workload: Workload, make_bus: MakeBus, buses: dict[str, Bus], background: trio.Nursery) -> None:
        """Connect and listen, again after each failure. The connection stays open until this is cancelled."""

        async def attempt() -> None:
            if self._channel.has_one_connection:
                self.state = "standby"
                self.ready.set()
                await workload.node.hold(connection_lock(self.name), hold_connection)
            else:
                await hold_connection()

        async def hold_connection() -> None:
            if self.state == "standby":
                self.state = "connecting"
            async with self._channel.closing():
                with trio.fail_after(_CONNECT_SECONDS):
                    identity = f"{self._channel.platform}:{await self._channel.connect()}"
                await trio.lowlevel.checkpoint_if_cancelled()
                if self._bus is None:
                    attach(identity)
                self.state = "standby"
                self.ready.set()
                await self._listen(workload.node, identity)
                await trio.sleep_forever()  # turns that are finishing still send

        def attach(identity: str) -> None:
            if twin := next((bus for bus in buses.values() if bus.identity == identity), None):
                raise FatalError(f"it is the same bot as the channel {twin.name}")
            self._bus = buses[self.name] = make_bus(self.name, identity, self._channel)
            for earlier in self._earlier_buses:
                if earlier.identity == identity:
                    earlier.outbox.channel = self._channel
            self._earlier_buses.clear()
            background.start_soon(self._bus.lanes.previews.run)
            workload.wake_recovery()
            log.info("%s is listening as %s", self.name, identity)

        with self._running:
            await self.keep_running(attempt, lambda began: self._last_progress > began)

    def stop_listening(self) -> None:
        """Take no more messages. A connection that is open stays so, for the replies that are still to come."""
        self._stopping = True
        if self._listening and not self._handed_over:
            self._listening.cancel()
        else:
            self._running.cancel()

    async def wait_until_stopped(self) -> None:
        """Return once `listen` has ended, after which it hands in nothing more."""
        with trio.CancelScope(shield=True):
            await self._listened.wait()

    def hand_over(self, successor: SupervisedChannel) -> None:
        """At a reload, give up the platform's one connection at once, and send through the successor's.

        Holding it for a turn that is still running would leave the bot deaf, also to that turn's approval.
        """
        if self._channel.has_one_connection:
            self._handed_over = True
            if self._bus:
                successor._earlier_buses.append(self._bus)

    async def _listen(self, node: Node, identity: str) -> None:
        self._listened = trio.Event()
        try:
            with trio.CancelScope() as self._listening:
                if self._channel.exclusive and self._channel.stateless:
                    await node.hold(f"listen {identity}", self._hear)
                else:
                    await self._hear()
        except Exception:
            if self._stopping:
                self._running.cancel()  # it is too late for a restart
            raise
        finally:
            self._listening = None
            self._listened.set()

    async def _hear(self) -> None:
        assert self._bus
        if not self._attempt_began:  # time spent on standby does not count as a stall
            self._listening_since = trio.current_time()
        self.state, self._attempt_began = "listening", trio.current_time()
        try:
            await self._channel.listen(self._bus)
        except trio.Cancelled:
            self.state, self._attempt_began = "standby", 0
            raise


async def supervise_service(name: str, service: Service, events: Events, task_status: trio.TaskStatus[None]) -> None:
    """A failure before the first `started` goes to the caller, and stops the gateway from starting."""
    first_run: list[trio.TaskStatus[None]] = [task_status]
    failed_to_start: list[Exception] = []

    async def serve() -> None:
        try:
            async with trio.open_nursery() as nursery:
                await nursery.start(service.serve)
                if first_run:
                    first_run.pop().started()
        except Exception as error:
            if not first_run:
                raise
            failed_to_start.append(error)

    await Supervised(name, events).keep_running(serve, lambda began: trio.current_time() - began > _STEADY_SECONDS)
    if failed_to_start:
        raise failed_to_start[0]

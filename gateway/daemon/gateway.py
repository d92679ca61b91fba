"""The whole gateway, from start to shutdown."""

import logging
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import msgspec
import trio

from sixgate.gateway.bridge.network import Network
from sixgate.gateway.bus.approvals import Approvals
from sixgate.gateway.bus.shared import Shared
from sixgate.gateway.config.load import Config
from sixgate.gateway.control import serve_control
from sixgate.gateway.daemon.supervise import SupervisedChannel, supervise_service
from sixgate.gateway.daemon.wiring import Wiring
from sixgate.gateway.errors import ungrouped
from sixgate.gateway.extend.host import Host
from sixgate.gateway.http import Http, HttpRequest, HttpResponse
from sixgate.gateway.store import ledger
from sixgate.gateway.store.database import Database
from sixgate.gateway.store.sqlite import SqliteDatabase

log = logging.getLogger(__name__)

FLUSH_SECONDS = 5
WEBHOOK_BYTES = 2**20


class Gateway:
    """Making one checks the config and touches nothing. It can be run once.

    With `channels`, only those run and there is no HTTP listener. `http`, `store` and `now` replace the real ones.
    """

    def __init__(
        self,
        config: Config,
        *,
        channels: Collection[str] | None = None,
        http: Http | None = None,
        store: Database | None = None,
        now: Callable[[], float] = time.time,
    ) -> None:
        with config.blamed():
            network = Network(config.network)
        self.host = Host(config, http or network.http, store or SqliteDatabase(config.data_dir), now)
        self.wiring = Wiring(self.host)
        self.port: int | None = None
        """Of the HTTP listener, once it is up."""
        self._network = None if http else network
        self._listen_on = config.http if channels is None else None
        self._listens_for_webhooks = channels is None and bool(self.host.webhooks)
        self.host.routes.add("GET", "/healthz", partial(self._probe, ready=False))
        self.host.routes.add("GET", "/readyz", partial(self._probe, ready=True))
        self._channels = [
            SupervisedChannel(name, channel, self.host.events)
            for name, channel in self.host.channels.items()
            if channels is None or name in channels
        ]
        self._stopping = trio.Event()
        self._grace = trio.CancelScope()

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Serve until `stop`. Cancelling this is safe too: unfinished turns resume at the next start."""
        with ungrouped():
            async with self.opened(), AsyncExitStack() as stack:
                if self._network:
                    await stack.enter_async_context(self._network.opened())
                if address := self._listen_on:
                    self.port = await stack.enter_async_context(
                        self.host.http.listen(address.host, address.port, self.host.routes.handle)
                    )
                if self._listens_for_webhooks:
                    hooks = self.host.config.webhooks
                    await stack.enter_async_context(
                        self.host.http.listen(
                            hooks.host, hooks.port, self.host.webhooks.handle, max_bytes=WEBHOOK_BYTES
                        )
                    )
                async with trio.open_nursery() as services:
                    for name, service in self.wiring.services():
                        await services.start(supervise_service, name, service, self.host.events)
                    self.host.running = True
                    await self._serve(services, task_status)
                    services.cancel_scope.cancel()

    def stop(self) -> None:
        """Stop taking messages and let running turns finish. Called again, it ends the wait for them."""
        if self._stopping.is_set():
            self._grace.cancel()
        self._stopping.set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Gateway"]:
        """Run the gateway beside the block, and stop it at the end."""
        with ungrouped():
            async with trio.open_nursery() as nursery:
                await nursery.start(self.run)
                yield self
                self._stopping.set()

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Only the store and the private socket, which is all that most CLI commands need."""
        host = self.host
        async with host.store.opened(), trio.open_nursery() as nursery:
            await host.store.run(ledger.settle_abandoned)
            await host.people.load()
            await host.profiles.load()
            await nursery.start(serve_control, host.config.data_dir, host.controls)
            yield
            nursery.cancel_scope.cancel()

    async def _serve(self, background: trio.Nursery, task_status: trio.TaskStatus[None]) -> None:
        """Shutdown is the way out of these blocks: intake stops, turns get their grace, and replies are flushed."""
        host = self.host
        buses = host.post.buses
        async with trio.open_nursery() as deliveries:
            with self._grace:
                async with trio.open_nursery() as turns:
                    host.reviews.nursery = deliveries
                    shared = Shared(host=host, turns=turns, deliveries=deliveries, approvals=Approvals(host))
                    try:
                        async with trio.open_nursery() as intake:
                            for channel in self._channels:
                                intake.start_soon(channel.run, shared, buses, background)
                            host.events.emit("system", "started", "system:gateway")
                            task_status.started()
                            await self._stopping.wait()
                            intake.cancel_scope.cancel()
                    finally:
                        shared.draining = True
                    self._grace.relative_deadline = host.config.gateway.grace_seconds
            if self._grace.cancelled_caught:
                log.info("unfinished turns will resume at the next start")
            host.reviews.nursery, host.running = None, False
            for bus in buses.values():
                bus.outbox.close()
            deliveries.cancel_scope.relative_deadline = FLUSH_SECONDS
        host.events.emit("system", "completed", "system:gateway")

    async def _probe(self, request: HttpRequest, *, ready: bool) -> HttpResponse:
        """`/healthz` says that the process is alive; `/readyz` fails unless the store and every channel work."""
        channels = {channel.name: channel.health for channel in self._channels}
        store = "failing" if self.host.store.problem else "ok"
        status = (
            "stopping" if self._stopping.is_set() else "ok" if {store, *channels.values()} == {"ok"} else "degraded"
        )
        body = msgspec.json.encode({"status": status, "store": store, "channels": channels})
        return HttpResponse(503 if ready and status != "ok" else 200, body, {"Content-Type": "application/json"})

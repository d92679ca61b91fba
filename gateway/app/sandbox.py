"""A whole config on a store in memory, for turns that must leave no trace."""

import tempfile
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import trio

from sixgate.gateway.app.application import Application
from sixgate.gateway.app.snapshot import Rows, load_rows
from sixgate.gateway.app.spending_cap import CappedMeter, SpendingCap
from sixgate.gateway.bus.journal import UnstoredJournal
from sixgate.gateway.bus.node import Node
from sixgate.gateway.bus.turns import Turns
from sixgate.gateway.extend.config import Config
from sixgate.gateway.extend.host import Host
from sixgate.gateway.net.bridge.network import Network
from sixgate.gateway.net.http import Http
from sixgate.gateway.pipeline.output import OutputType
from sixgate.gateway.pipeline.parts import Ruling, Service
from sixgate.gateway.pipeline.profile import Profile
from sixgate.gateway.pipeline.tool import JsonObject, Tool
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.store.memory import MemoryDatabase
from sixgate.gateway.values.errors import ungrouped
from sixgate.gateway.values.events import Events
from sixgate.gateway.values.history import Conversation
from sixgate.gateway.values.messages import Incoming
from sixgate.gateway.values.rights import Rights

_NOT_RUN = "this is a rehearsal, so the call was noted and not run; go on as if it had worked"


class _Bystander(Node):
    """Work for one daemon at a time, such as schedules, reports and retention, is never a sandbox's."""

    async def alone(self, name: str, work: Callable[[], Awaitable[object]]) -> None:
        await trio.sleep_forever()


class _CappedTurns(Turns):
    cap: SpendingCap

    def new(self, origin: Incoming, agent: Profile, rights: Rights, conversation: Conversation | None = None) -> Turn:
        turn = super().new(origin, agent, rights, conversation)
        turn.meter = CappedMeter(self.cap)
        return turn


class _SandboxApplication(Application):
    _node_type = _Bystander
    _turns_type = _CappedTurns

    @property
    def services(self) -> list[Service]:
        return self._services


class Sandbox:
    """The real pipeline, with no channel running, no scorer or learner, and no tool that has side effects.

    Get one from `Sandbox.opened`.
    """

    def __init__(self, host: Host, services: list[Service]) -> None:
        self.host = host
        self.services = services
        """Those of `sixgate_services`. What they would do through `host.node.alone` is left to the caller."""
        self.calls: list[Tool] = []
        """The tools that were called with the right to do so, whether or not they ran. Clear it at will."""
        host.turns.engine.approvers.append(self)

    @classmethod
    @asynccontextmanager
    async def opened(
        cls,
        config: Config,
        rows: AsyncIterable[Rows],
        cap: SpendingCap,
        *,
        now: Callable[[], float],
        http: Http | None = None,
    ) -> AsyncIterator[Sandbox]:
        """`rows` is a `snapshot` of the real store, which only `cap` touches. Raises `ConfigError`."""
        with ungrouped(), tempfile.TemporaryDirectory(prefix="sixgate-sandbox-") as folder:
            config = config.overlaid({"gateway": {"data_dir": folder}})
            network = Network(config.network)
            store = MemoryDatabase()
            application = _SandboxApplication(config, http or network.http, store, now, Events(), gateway=None)
            host = application.host
            assert isinstance(host.turns, _CappedTurns)
            host.turns.cap = cap
            store.files.clear()  # a folder that the config names is the real one
            async with AsyncExitStack() as stack:
                stack.callback(store.sql.close)
                await store.run(store.migrate)
                async for page in rows:
                    await store.run(load_rows, page)
                await stack.enter_async_context(application.opened())
                if http is None:
                    await stack.enter_async_context(network.opened())
                await stack.enter_async_context(application.services_running())
                yield cls(host, application.services)

    async def answer(self, turn: Turn) -> str:
        """Run a turn from `host.turns.new`. Raises `Refused` or `ModelError`."""
        try:
            return await self.host.turns.answer(turn)
        finally:
            await self._close(turn)

    async def generate(
        self,
        turn: Turn,
        model: str,
        system: str,
        text: str,
        *,
        output_tokens: int,
        output: OutputType[object] | None = None,
    ) -> str:
        """As `Host.generate`, for a turn from `host.turns.own` that does nothing else."""
        try:
            found = self.host.models.require(model)
            return await self.host.generate(turn, found, system, text, output_tokens=output_tokens, output=output)
        finally:
            await self._close(turn)

    async def review(self, tool: Tool, arguments: JsonObject, turn: Turn) -> Ruling | None:
        """As an `Approver`, it sees every call, those of delegates and workflows too."""
        self.calls.append(tool)
        return Ruling("deny", _NOT_RUN) if tool.side_effects else None

    async def _close(self, turn: Turn) -> None:
        assert isinstance(turn.journal, UnstoredJournal)
        turn.journal.writes.at_end.clear()  # such as a summary, which a later turn would recall
        await turn.journal.close()

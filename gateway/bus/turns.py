"""`host.turns`: running turns, for the lanes and for callers that have none."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace

import trio

from sixgate.gateway.access.permissions import Permissions
from sixgate.gateway.bus.journal import UnstoredJournal
from sixgate.gateway.bus.meter import StoredMeter
from sixgate.gateway.bus.scoring import Scoring
from sixgate.gateway.bus.writes import Writes
from sixgate.gateway.pipeline.output import OutputType
from sixgate.gateway.pipeline.parts import Delegate, Ruling
from sixgate.gateway.pipeline.profile import Profile
from sixgate.gateway.pipeline.tool import JsonObject, Tool
from sixgate.gateway.pipeline.toolbox import may_use
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.store.database import Database
from sixgate.gateway.turn.approval import review
from sixgate.gateway.turn.engine import Engine
from sixgate.gateway.turn.interceptors import intercepted
from sixgate.gateway.turn.loop import begin, delegate, delegate_to_other, run_turn
from sixgate.gateway.turn.reservations import Bill, reserved
from sixgate.gateway.turn.tool_calls import ToolRunner
from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.history import AssistantMessage, Conversation, ToolCall, ToolResult, UserMessage
from sixgate.gateway.values.messages import STOPPED, Incoming, SessionKey
from sixgate.gateway.values.models import Model, Usage
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.outcomes import Outcome
from sixgate.gateway.values.rights import UNLIMITED, Rights
from sixgate.gateway.values.settings import AgentSettings
from sixgate.gateway.values.text import suggestion
lazy from sixgate.gateway.turn.generate import generate

OWN_SENDER = "sixgate:itself"
"""The sender of the gateway's own turns, such as a judge's."""


class Turns:
    """Every turn passes through `answer`, whichever way it came in."""

    def __init__(
        self,
        engine: Engine,
        agents: Mapping[str, Profile],
        permissions: Permissions,
        scoring: Scoring,
        store: Database,
        node: str,
    ) -> None:
        self.engine = engine
        """The providers, plugins and settings that turns run on."""
        self.delegates: dict[str, Delegate] = {}
        """What can be handed a task beside the agents, such as workflows."""
        self.live: dict[int, Turn] = {}
        """The turns that are running in this process."""
        self.scoring = scoring
        self.agents = agents
        self.permissions = permissions
        self._store = store
        self._node = node
        self._unstored: dict[trio.CancelScope, Turn] = {}

    @property
    def are_served(self) -> bool:
        """Whether the gateway or the runtime has started, and has not yet stopped."""
        return self.scoring.nursery is not None

    async def answer(self, turn: Turn) -> str:
        """Run a turn, by its agent or by the delegate that its message names. Raises `Refused` or `ModelError`."""
        self.live[id(turn)] = turn
        try:
            if self.engine.interceptors:
                return await intercepted(self.engine, turn, self._answer)
            return await self._answer(turn)
        finally:
            del self.live[id(turn)]

    async def _answer(self, turn: Turn) -> str:
        await begin(self.engine, turn)
        if turn.origin.agent not in self.delegates:
            return turn.without_marker(await run_turn(self.engine, turn))
        turn.messages.append(UserMessage(turn.text, images=turn.images, provenance=turn.origin.provenance))
        answer = turn.draft.fit_to_show(await self.delegate(turn, turn.origin.agent, turn.text))
        turn.draft.settle(answer)
        turn.messages.append(AssistantMessage(answer))
        return turn.without_marker(answer)

    def new(self, origin: Incoming, agent: Profile, rights: Rights, conversation: Conversation | None = None) -> Turn:
        """A turn outside any lane, for `answer_unstored`."""
        writes = Writes(self._store)
        return Turn(
            id=origin.id,
            origin=origin,
            agent=agent,
            rights=rights,
            conversation=conversation or Conversation(),
            journal=UnstoredJournal(writes),
            meter=StoredMeter(writes, self._node, self.permissions.links, durable=False),
        )

    def own(self, agent: Profile, text: str) -> Turn:
        """A turn of the gateway's own, with no history, to show to a stage."""
        session = SessionKey("sixgate", "itself")
        origin = Incoming(id="", session=session, sender=OWN_SENDER, text=text, sent_at=self.engine.now())
        return self.new(origin, agent, UNLIMITED)

    async def answer_unstored(self, turn: Turn, *, record_usage: bool = True) -> str:
        """For a turn from `new`. It is paid for and learned from, and is not resumed after a crash.

        Without `record_usage`, its spending and its calls are stored only if a budget depends on them.
        """
        journal, meter = turn.journal, turn.meter
        assert isinstance(journal, UnstoredJournal)
        assert isinstance(meter, StoredMeter)
        try:
            return await self._unless_stopped(turn, self.answer)
        finally:
            if not (record_usage or meter.was_limited):
                journal.writes.after.clear()
            await journal.close()
            self.scoring.start(turn)

    def stop_unstored(self, is_stopped: Callable[[str], bool]) -> None:
        """End the turns outside any lane whose sender, or the key that they came through, `is_stopped`."""
        for scope, turn in self._unstored.items():
            sponsor = turn.rights.sponsor
            if is_stopped(turn.origin.sender) or (sponsor and is_stopped(sponsor.id)):
                scope.cancel()

    async def _unless_stopped[T](self, turn: Turn, run: Callable[[Turn], Awaitable[T]]) -> T:
        with trio.CancelScope() as scope:
            self._unstored[scope] = turn
            try:
                return await run(turn)
            finally:
                del self._unstored[scope]
        raise Refused(STOPPED)

    @asynccontextmanager
    async def paying(self, turn: Turn) -> AsyncIterator[Turn]:
        """For a turn from `new` that no model answers. What it spends within the block is stored at the end."""
        assert isinstance(turn.journal, UnstoredJournal)
        try:
            yield turn
        finally:
            await turn.journal.close()

    def offers_tool(self, turn: Turn, name: str) -> bool:
        """Whether the agent of a turn from `new` would have this tool for its sender."""
        tool = turn.agent.tools.all().get(name)
        return tool is not None and turn.rights.agents.permits(turn.agent.name) and may_use(_as_agent(turn), tool)

    async def review(self, turn: Turn, tool: Tool, arguments: JsonObject) -> Ruling:
        """The approvers' strictest ruling on a call, for a tool that is led somewhere else, as by a redirect."""
        return await review(self.engine, turn, tool, arguments)

    async def run_tool(self, turn: Turn, call: ToolCall) -> ToolResult:
        """Make one call in a turn from `new`, checked, audited and paid for as if its agent's model had made it."""
        if not turn.rights.agents.permits(turn.agent.name):
            raise Refused(notice(t"You may not use the agent `{turn.agent.name}`."))
        async with self.paying(_as_agent(turn)) as narrowed:
            await begin(self.engine, narrowed)
            return await self._unless_stopped(
                narrowed, lambda turn: ToolRunner(self.engine, turn).run_call(call, "call")
            )

    async def delegate(self, turn: Turn, agent: str, task: str, output: OutputType[object] | None = None) -> str:
        """Have another agent do a task, on the caller's rights and budget. Raises `Refused`."""
        if agent not in (targets := self.targets(turn.rights)):
            raise Refused(f"There is no agent `{agent}` to delegate to; {suggestion(agent, targets)}")
        if agent in self.agents:
            return await delegate(self.engine, turn, self.agents[agent], task, output)
        if output:
            raise Refused(f"Only an agent can be asked for a typed answer, and `{agent}` is not one.")
        return await delegate_to_other(turn, self.delegates[agent], task)

    async def generate(
        self,
        payer: Turn | Outcome,
        model: Model,
        system: str,
        text: str,
        output_tokens: int,
        output: OutputType[object] | None = None,
    ) -> str:
        """See `Host.generate`."""
        if isinstance(payer, Turn):
            return await generate(self.engine, payer, model, system, text, output_tokens, output)
        turn = self.own(self.agents[payer.agent], text)
        turn.id = payer.turn
        async with self.paying(turn):
            return await generate(self.engine, turn, model, system, text, output_tokens, output)

    @asynccontextmanager
    async def reserve_own(self, model: Model, most: Usage) -> AsyncIterator[Bill]:
        """See `Host.reserve`. No agent's budget is touched, only the daemon's."""
        turn = self.own(replace(self.agents["default"], name=OWN_SENDER, settings=AgentSettings(model=model.id)), "")
        async with self.paying(turn), reserved(self.engine, turn, model, most) as bill:
            yield bill

    def agent_for(self, message: Incoming, conversation: Conversation, rights: Rights) -> Profile:
        """The agent that the message names, else the conversation's choice, else the place's. Raises `Refused`."""
        agent = self.agents.get(message.agent or conversation.choices.get("agent", ""))
        if message.agent and agent is None and message.agent not in self.delegates:
            raise Refused(notice(t"There is no agent `{message.agent}`."))
        if agent is None or not (message.agent or rights.agents.permits(agent.name)):
            return self.agents[self.permissions.agent_for(message.session)]
        return agent

    async def rights_of(self, message: Incoming) -> Rights:
        """The sender's rights as they are now, since a message can wait through a ban. Raises `Refused`."""
        rights = await self.permissions.resolve(message.sender, message.session, message.private)
        if rights is None:
            raise Refused(notice("You no longer have access to this bot."))
        return rights

    def targets(self, rights: Rights) -> dict[str, str]:
        """The agents and other delegates that these rights reach, with their descriptions."""
        described = {name: agent.settings.description for name, agent in self.agents.items()}
        described |= {name: other.description for name, other in self.delegates.items()}
        return {name: description for name, description in described.items() if rights.agents.permits(name)}


def _as_agent(turn: Turn) -> Turn:
    """The turn with only those of its sender's rights that its agent has too."""
    agent = turn.agent.settings
    return replace(turn, rights=turn.rights.narrowed(tools=agent.tools, hosts=agent.hosts, memory=agent.memory))

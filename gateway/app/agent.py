"""An agent for a Python program: the daemon's turn loop and stages, with no daemon."""

import copy
import dataclasses
import inspect
import itertools
import re
import secrets
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from typing import Any, Self

from msgspec import structs

from sixgate.gateway.app.agent_history import as_exchanges, exchange_at, give_ids
from sixgate.gateway.app.agent_tools import AgentTools
from sixgate.gateway.app.agent_turns import AgentTurns, Answer, EventHandler
from sixgate.gateway.app.equipment import ApprovalHook, HookApprover, ToolLike, hook_has_approved, plain_settings
from sixgate.gateway.app.runtime import Runtime
from sixgate.gateway.extend.convert import by_spelling
from sixgate.gateway.extend.host import Host
from sixgate.gateway.pipeline.output import OutputType
from sixgate.gateway.pipeline.parts import ToolServer
from sixgate.gateway.pipeline.stages import Transport
from sixgate.gateway.pipeline.streaming import Delta
from sixgate.gateway.pipeline.toolbox import Toolbox
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.values.errors import ConfigError, Refused, SixgateError
from sixgate.gateway.values.events import Event
from sixgate.gateway.values.history import Conversation, Image, Message, UserMessage
from sixgate.gateway.values.messages import Incoming, SessionKey
from sixgate.gateway.values.rights import UNLIMITED
from sixgate.gateway.values.settings import AgentSettings
from sixgate.gateway.values.text import valid_unicode
from sixgate.gateway.values.thoughts import Thought, ThoughtKind


class Agent:
    """Use it within `async with`, unless it is a fork or was given an open `runtime`.

    `model` is `provider/model`, `auto`, or an object with a transport's `complete`. `provider` is that provider's
    table, such as `{"api_key": …}`. `settings` are those of an `[agents.NAME]` table.
    """

    def __init__(
        self,
        model: str | Transport,
        *,
        id: str = "agent",
        provider: Mapping[str, Any] | None = None,
        runtime: Runtime | None = None,
        tools: Iterable[ToolLike] | Toolbox = (),
        approve: ApprovalHook | None = None,
        on_event: Callable[[Event], object] | None = None,
        memory: str | None = None,
        **settings: Any,
    ) -> None:
        keywords = inspect.signature(Agent).parameters.keys() - {"settings"}
        by_spelling(settings, dict.fromkeys([*keywords, *AgentSettings.__struct_fields__]), "agent")
        if not re.fullmatch(r"[\w.-]{1,64}", id):
            raise ConfigError("up to 64 letters, digits, `_`, `-` and `.`", key="id")
        if runtime and provider:
            raise ConfigError("an agent with a `runtime` uses that one's providers", key="provider")
        named = {model.partition("/")[0]: dict(provider or {})} if isinstance(model, str) and "/" in model else {}
        self.runtime, self._own_runtime = runtime or Runtime({"providers": named}), runtime is None
        self.id, self.approve, self.on_event = id, approve, on_event
        self.memory = memory or id
        """Whose thoughts and files it has. Agents with one runtime and the same `memory` share them."""
        self.conversation = Conversation()
        self.tools = AgentTools(tools, self.runtime.host.tools)
        self._servers: dict[str, ToolServer] = {}
        self.session = SessionKey("python", secrets.token_hex(8))
        self._host = self.runtime.host
        self._table: dict[str, Any] = {}
        self._turn_numbers = itertools.count(1)
        self._turns = AgentTurns(self._host)
        self.configure(model=model, **settings)

    async def __aenter__(self) -> Self:
        if self._own_runtime:
            await self.runtime.__aenter__()
        return self

    async def __aexit__(self, kind: Any, error: Any, traceback: Any) -> bool | None:
        return await self.runtime.__aexit__(kind, error, traceback) if self._own_runtime else None

    @property
    def settings(self) -> AgentSettings:
        return self._profile.settings

    def configure(self, **settings: Any) -> None:
        """Change settings from the next turn on. `strategy` may be an object. Raises `ConfigError`."""
        settings = by_spelling(settings, dict.fromkeys(AgentSettings.__struct_fields__), "agent")
        table = {name: value for name, value in (self._table | settings).items() if value is not None}
        if not isinstance(table["model"], str):
            table["model"] = self.runtime.model_of(table["model"])
        strategy = None if isinstance(table.get("strategy", ""), str) else table["strategy"]
        plain = plain_settings({name: value for name, value in table.items() if value is not strategy})
        profile = self._host.profiles.build(self.id, self._host.config.convert(plain, AgentSettings, "agent"))
        self._table, self._profile = (
            table,
            dataclasses.replace(profile, tools=self.tools, strategy=strategy or profile.strategy),
        )
        self._host.agents[self.id] = self._profile

    def add_tool(self, tool: ToolLike, *, shared: bool = True) -> None:
        """Add a tool. Unless `shared` is false, it reaches all the agents that share this one's first `Toolbox`."""
        self.tools.include(tool, shared=shared)
        self._tell("tools_changed", tools=list(self.tools.all()))

    def remove_tool(self, tool: ToolLike) -> None:
        """Take a tool, a source, or all that a name or pattern means from this agent. An unknown one is ignored."""
        self.tools.exclude(tool)
        self._tell("tools_changed", tools=list(self.tools.all()))

    async def add_mcp_server(self, name: str, *, shared: bool = True, **settings: Any) -> None:
        """Connect with the settings of an `[mcp.NAME]` table, and add the server's tools. Raises `SixgateError`."""
        host = self._open()
        if name in self._servers:
            raise ConfigError("this agent has a server of that name; remove it first", key=f"mcp.{name}")
        table = plain_settings(settings)
        server = host.config.registry.single("sixgate_mcp_server", host=host, name=name, table=table)
        if server is None:
            raise ConfigError("the `mcp` plugin is disabled", key=f"mcp.{name}")
        self._servers[name] = server
        try:
            await server.start(self.runtime.background)
        except BaseException:
            self._servers.pop(name, None)
            raise
        self.add_tool(server, shared=shared)

    async def remove_mcp_server(self, name: str) -> None:
        """Stop a server that this agent added. One from the config goes on running for other agents."""
        if server := self._servers.pop(name, None):
            self.tools.withdraw(server)
            self._tell("tools_changed", tools=list(self.tools.all()))
            await server.stop()
        else:
            self.remove_tool(f"mcp::{name}::*")

    async def send(self, text: str, *, images: Sequence[Image] = (), output_type: type | None = None) -> Answer:
        """Raises `ModelError`, `Refused`, `Aborted` or `InvalidOutput`. Turns that overlap run one after another."""
        return await self._converse(self._new_turn(text, images, output_type))

    async def generate(
        self,
        text: str,
        *,
        history: Iterable[Message] = (),
        system_prompt: str | None = None,
        output_type: type | None = None,
        on_event: Callable[[Event], object] | None = None,
    ) -> Answer:
        """Answer with a history of the caller's, and leave the agent's own as it is.

        `system_prompt` takes the place of the agent's prompt, for this call.
        """
        turn = self._new_turn(text, (), output_type)
        turn.conversation = Conversation(as_exchanges(history))
        if system_prompt is not None:
            turn.agent = dataclasses.replace(turn.agent, prompt=valid_unicode(system_prompt))
        return await self._run(turn, on_event)

    @asynccontextmanager
    async def stream(
        self, text: str, *, images: Sequence[Image] = (), output_type: type | None = None
    ) -> AsyncIterator[AsyncIterable[Delta | Event | Answer]]:
        """Gives the turn's text and events as they come, and last its `Answer`. Leaving the block ends the turn."""
        turn = self._new_turn(text, images, output_type)
        async with self._turns.stream(turn, partial(self._converse, turn)) as items:
            yield items

    def abort(self) -> None:
        """End the running turns, from any task."""
        self._turns.abort()

    def fork(self, *, with_context: bool = False) -> Agent:
        """A session of its own, with the same settings, tools and memory."""
        give_ids(self.conversation)
        fork = copy.copy(self)
        fork.session, fork._own_runtime = SessionKey("python", secrets.token_hex(8)), False
        fork._turns = AgentTurns(self._host)
        fork.conversation = copy.deepcopy(self.conversation) if with_context else Conversation()
        self._tell("forked", fork=str(fork.session), with_context=with_context)
        return fork

    @property
    def messages(self) -> list[Message]:
        """The history. Each message has an `id`, which it keeps for as long as it is there."""
        give_ids(self.conversation)
        return [message for exchange in self.conversation.exchanges for message in exchange.messages]

    def inject(self, *messages: Message | str, pinned: bool = False) -> None:
        """Add to the history without calling a model. Text is a user's message."""
        for exchange in as_exchanges(UserMessage(each) if isinstance(each, str) else each for each in messages):
            self.conversation.exchanges.append(structs.replace(exchange, pinned=pinned))
        self._tell("session_changed", change="injected")

    def pin(self, message: str | int = -1, *, pinned: bool = True) -> None:
        """Keep a message's whole exchange through any compaction, or stop doing so. Raises `Refused`.

        `message` is a message's id, or an index into `conversation.exchanges`.
        """
        exchange_at(self.conversation, message).pinned = pinned
        self._tell("session_changed", change="pinned" if pinned else "unpinned")

    def replace(self, messages: Iterable[Message]) -> None:
        self.conversation = Conversation(as_exchanges(messages))
        self._tell("session_changed", change="replaced")

    def clear(self) -> None:
        self.conversation.clear()
        self._tell("session_changed", change="cleared")

    async def commit(
        self, text: str, kind: ThoughtKind = "fact", *, refers_to: Sequence[int] = (), supersedes: Sequence[int] = ()
    ) -> Thought:
        thought = await self._open().memory.commit(self._sender, kind, text, self._sender, refers_to, supersedes)
        self._tell("thought_committed", thought=thought.id, kind=kind)
        return thought

    async def thoughts(self, *, kind: ThoughtKind | None = None, limit: int = 2**31) -> list[Thought]:
        """Its thoughts, newest first. Given a kind, superseded ones are left out."""
        return await self._open().memory.listed([self._sender], kind=kind, limit=limit)

    async def resume(self, thought: int | None = None, *, tokens: int = 2000) -> list[Thought]:
        """Start afresh from a thought, or the latest, and those that it refers to."""
        thoughts = await self._open().memory.resume(self.conversation, [self._sender], thought, tokens)
        self._tell("session_changed", change="resumed")
        return thoughts

    @property
    def _sender(self) -> str:
        return f"python:{self.memory}"

    def _open(self) -> Host:
        if not self._host.turns.are_served:
            raise SixgateError("the agent is not open; use it within `async with agent`, or that of its runtime")
        return self._host

    def _new_turn(self, text: str, images: Sequence[Image], output_type: type | None) -> Turn:
        host, id = self._open(), f"{self.session.chat}.{next(self._turn_numbers)}"
        if not (text.strip() or images):
            raise Refused("The message is empty.")
        origin = Incoming(
            id=id, session=self.session, sender=self._sender, text=valid_unicode(text), sent_at=host.now()
        )
        turn = host.turns.new(origin, self._profile, UNLIMITED)
        turn.images = tuple(images)
        if output_type is not None:
            turn.expect(OutputType(output_type))
        if self.tools.removed:
            # `mcp_call` reaches tools that are in no toolbox, and only rights hold it back.
            turn.rights = structs.replace(turn.rights, tools=turn.rights.tools.narrowed(("*",), self.tools.removed))
        if self.approve:
            turn.ask_approval = hook_has_approved
            turn.agent = dataclasses.replace(turn.agent, approvers=[HookApprover(self.approve)])
        return turn

    async def _converse(self, turn: Turn, also: EventHandler | None = None) -> Answer:
        async def answer() -> Answer:
            turn.conversation = self.conversation  # only now, since it may be replaced while the turn waits
            return await self._run(turn, also)

        return await self._turns.converse(turn, answer)

    async def _run(self, turn: Turn, also: EventHandler | None) -> Answer:
        return await self._turns.run(turn, [handler for handler in (self.on_event, also) if handler])

    def _tell(self, what: str, **detail: object) -> None:
        events = self._host.events
        with events.calling(self.on_event) if self.on_event else nullcontext():
            events.emit("system", "completed", f"system:{what}", {"agent": self.id, **detail}, self.session)

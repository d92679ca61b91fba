"""Admits a `ClientRequest` and runs it, whole or streamed. Nothing is stored but what it cost."""

import dataclasses
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import msgspec
import trio
from msgspec import structs

from sixgate.channels.http.api import NeverBegun, parts_of
from sixgate.channels.http.reading import with_files_read
from sixgate.channels.http.request import ClientAnswer, ClientMessage, ClientRequest, ClientTool, UserInput
from sixgate.gateway import (
    ApiCall,
    ApiError,
    AssistantMessage,
    Conversation,
    Deltas,
    Host,
    Incoming,
    JsonObject,
    Message,
    ModelError,
    OverBudget,
    Profile,
    Tool,
    ToolChoice,
    ToolError,
    ToolResult,
    Turn,
    UserMessage,
    exchanges_of,
)
from sixgate.gateway.concurrency import in_thread, ungrouped
from sixgate.gateway.text import suggestion, valid_unicode

Write = Callable[[bytes], Awaitable[None]]
_MAX_RESULT_BYTES = 4 * 2**20
_MAX_TOOL_BYTES = 2**20
_MOST_TOOL_PARTS = 30_000
_MANY_MESSAGES = 1000  # measuring more would hold up the event loop


class Run:
    """A request that was admitted. Call one of `whole` and `streamed`, once."""

    def __init__(self, host: Host, turn: Turn) -> None:
        self._host = host
        self._turn = turn
        self.id = turn.id
        self.created = int(turn.origin.sent_at)

    async def whole(self) -> ClientAnswer:
        """Wait for the answer. Raises `SixgateError`."""
        with ungrouped():
            text = await self._host.turns.answer_unstored(self._turn)
        return self._answer(self._host.config.redact(valid_unicode(text)))

    async def streamed(self, on_text: Callable[[str], Awaitable[None]]) -> ClientAnswer:
        """Give each piece of the text to `on_text`, then return the whole answer. Raises `SixgateError`.

        A lack of budget before the first piece raises `NeverBegun`, so write nothing until then.
        """
        deltas = Deltas(self._turn.draft, self._host.config.redact)
        try:
            await self._stream(deltas, on_text)
        except OverBudget as error:
            if deltas.sent:
                raise
            raise NeverBegun(error) from None
        return self._answer(deltas.sent)

    async def _stream(self, deltas: Deltas, on_text: Callable[[str], Awaitable[None]]) -> None:
        draft = self._turn.draft
        writing = trio.Lock()

        async def send_new_text() -> None:
            before = deltas.sent
            delta = deltas.next()
            if delta and delta.keep < len(before):  # these protocols cannot take text back
                raise ModelError("broken", "the reply broke off")
            if delta:
                await on_text(delta.text)

        async def follow() -> None:
            version = 0
            while True:
                version = await draft.changed(version)
                async with writing:
                    await send_new_text()

        with ungrouped():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(follow)
                await self._host.turns.answer_unstored(self._turn)
                async with writing:
                    nursery.cancel_scope.cancel()
        await send_new_text()

    def _answer(self, text: str) -> ClientAnswer:
        turn = self._turn
        last = turn.messages[-1]
        calls = last.calls if isinstance(last, AssistantMessage) else ()
        finish = turn.outcome.finish if turn.outcome else "stop"
        return ClientAnswer(text, calls, "tool_calls" if calls else finish, turn.tally(0).usage, turn.stop_sequence)


def opened_with(opening: bytes, write: Write) -> Write:
    """A `write` that sends a stream's opening along with its first chunk, and not before."""
    unsent = [opening]

    async def write_after_opening(chunk: bytes) -> None:
        await write(unsent.pop() + chunk if unsent else chunk)

    return write_after_opening


async def admit(host: Host, call: ApiCall, request: ClientRequest) -> Run:
    """Check a request against the caller's rights and rates, before any response starts. Raises `SixgateError`."""
    require_target(host, call, request.target)
    if request.system and not request.messages:  # most models, and every workflow, need a message to answer
        request = dataclasses.replace(request, system="", messages=[UserInput(request.system)])
    messages = request.messages
    last = max((number for number, each in enumerate(messages) if isinstance(each, UserInput)), default=None)
    if last is None or isinstance(messages[-1], AssistantMessage):
        raise ApiError(400, "`messages` must hold a user's message, and end with one or with a tool's result.")
    _require_modest(request, messages[last + 1 :])
    _require_possible(host, request)
    question = messages[last]
    assert isinstance(question, UserInput)
    origin = Incoming(
        id=request.id,
        session=call.session,
        sender=call.sender,
        text=_text_of(question),
        sent_at=host.now(),
        agent=request.target,
        awaited=True,
        system=request.system,
    )
    rights = await host.admission.admit_unstored(origin)
    agent = _adjusted(host.agents.get(request.target) or host.agents["default"], request)
    turn = host.turns.new(origin, agent, rights)
    _give_demands(turn, request)
    turn.resolve_rights = partial(host.turns.rights_of, origin)
    if any(isinstance(each, UserInput) and each.files for each in messages):
        messages = await with_files_read(host, turn, messages)
    if len(messages) > _MANY_MESSAGES:
        await in_thread(call.sender, partial(_give_messages, turn, messages, last))
    else:
        _give_messages(turn, messages, last)
    return Run(host, turn)


def _give_demands(turn: Turn, request: ClientRequest) -> None:
    """Set the turn's tools, the call that it must make and the form of its answer."""
    if request.required_tool or request.tool_choice == "required":
        turn.tool_choice = ToolChoice(request.required_tool or None)
    if turn.tool_choice or request.tool_choice == "none":  # a call to the agent's own tool would not reach the caller
        turn.rights = turn.rights.narrowed(tools=(), hosts=("*",), memory=("*",))
    if turn.tool_choice or request.tool_choice != "none":
        turn.callers_tools = [_tool(each) for each in request.tools]
    if request.output:
        turn.output_format = request.output


def _give_messages(turn: Turn, messages: Sequence[ClientMessage], last: int) -> None:
    """Divide the messages at the last from a user, which is the one that the turn answers."""
    question = messages[last]
    assert isinstance(question, UserInput)
    if question.files:
        turn.origin = structs.replace(turn.origin, text=_text_of(question), provenance="outside")
    turn.images = question.images
    turn.conversation = Conversation(exchanges_of([_marked(each) for each in messages[:last]]))
    turn.resumed_with = [_marked(each) for each in messages[last + 1 :]]


def _text_of(question: UserInput) -> str:
    if question.text.strip():
        return question.text
    if question.images:
        return "(See the image.)"
    return "(See the file.)" if question.files else ""


def require_target(host: Host, call: ApiCall, name: str) -> None:
    """Answer 404 unless the caller may use an agent, workflow or team of that name."""
    if not ((name in host.agents or name in host.turns.delegates) and call.rights.agents.permits(name)):
        raise ApiError(
            404, f"There is no agent `{name[:100]}`; {suggestion(name[:100], host.turns.targets(call.rights))}"
        )


def _require_possible(host: Host, request: ClientRequest) -> None:
    must_call = request.required_tool or request.tool_choice == "required"
    if must_call and not request.tools:
        raise ApiError(400, "`tool_choice` asks for a call, but there are no `tools`.")
    if request.required_tool and all(tool.name != request.required_tool for tool in request.tools):
        raise ApiError(400, f"`tool_choice` names `{request.required_tool[:100]}`, which is not in `tools`.")
    if (must_call or request.output) and request.target in host.turns.delegates:
        demand = "a `tool_choice`" if must_call else "an output format"
        raise ApiError(400, f"`{request.target}` is a workflow or team, and only an agent can be held to {demand}.")


def _require_modest(request: ClientRequest, results: Sequence[ClientMessage]) -> None:
    """History can be trimmed, but these are measured and fitted whole for every call to a model."""
    for name, value in (("`tools`", request.tools), ("The output's schema", request.output)):
        encoded = msgspec.json.encode(value)
        if len(encoded) > _MAX_TOOL_BYTES or parts_of(encoded) > _MOST_TOOL_PARTS:
            limits = f"{_MAX_TOOL_BYTES // 2**20} MB or {_MOST_TOOL_PARTS:,} commas and opening brackets"
            raise ApiError(413, f"{name} has more than {limits}.")
    # Counting characters is far quicker, and settles the largest.
    characters = sum(len(each.text) for each in results)
    if characters > _MAX_RESULT_BYTES or len(msgspec.json.encode(results)) > _MAX_RESULT_BYTES:
        raise ApiError(413, f"What follows the last user's message is larger than {_MAX_RESULT_BYTES // 2**20} MB.")


def _marked(message: ClientMessage) -> Message:
    """As history keeps it, with what the caller did not write marked as outside text."""
    if isinstance(message, UserInput):
        is_outside = message.images or message.files
        return UserMessage(message.text, images=message.images, provenance="outside" if is_outside else "trusted")
    if isinstance(message, ToolResult):
        return structs.replace(message, provenance="outside")
    return message


def _tool(tool: ClientTool) -> Tool:
    async def not_here(arguments: JsonObject, turn: Turn) -> str:
        raise ToolError("This tool is the caller's to run.")

    parameters = tool.parameters or {"type": "object"}
    return Tool(tool.name.strip(), tool.description, parameters, not_here, strict=tool.strict)


def _adjusted(agent: Profile, request: ClientRequest) -> Profile:
    given = dataclasses.asdict(request.sampling)
    changes = {name: value for name, value in given.items() if value is not None}
    if not request.parallel_tool_calls:
        changes["parallel_tool_calls"] = False
    if not (changes or request.max_tokens):
        return agent
    settings = agent.settings
    inference = structs.replace(settings.inference, **changes)
    output = min(request.max_tokens or settings.output_tokens, settings.output_tokens)
    return dataclasses.replace(agent, settings=structs.replace(settings, inference=inference, output_tokens=output))

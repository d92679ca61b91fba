"""Fitting a turn into a model's window."""

import logging
from collections.abc import Sequence

from msgspec import structs

from sixgate.gateway.pipeline.requests import ModelRequest, Room
from sixgate.gateway.pipeline.tool import Tool
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.store.file_store import without_stored_images
from sixgate.gateway.turn.approval import rule_on_provider_tools
from sixgate.gateway.turn.engine import Engine, decided, named
from sixgate.gateway.turn.fitting import fitting_tools
from sixgate.gateway.values.errors import ModelError, Refused
from sixgate.gateway.values.history import (
    AssistantMessage,
    Exchange,
    Message,
    UserMessage,
    message_tokens,
    stored_file_ids,
    well_formed,
)
from sixgate.gateway.values.models import Model, Usage
from sixgate.gateway.values.notices import notice
from sixgate.gateway.values.text import estimate_tokens
from sixgate.gateway.values.timing import within

log = logging.getLogger(__name__)

_STRATEGY_SECONDS = 300  # it may call a model to summarise
_LEAST_PROMPT = 4000
_MOST_IMAGE_BYTES = 32 * 2**20  # loaded from history for one request; a transport may send fewer
# Under this size, a provider's own template outweighs the text and says little about the estimate.
_TELLING_PROMPT = 500


async def assemble(
    engine: Engine, turn: Turn, model: Model, tools: Sequence[Tool], may_call_tools: bool
) -> tuple[ModelRequest, int]:
    """The request and its size, which is estimated here so that limits hold under any assembler."""
    agent, rights = turn.agent.settings, turn.rights
    output = int(
        min(agent.output_tokens, rights.output_tokens, model.context_tokens // 4, model.output_tokens or 2**31)
    )
    # A prompt as large as the hourly allowance could never be paid for, so history is trimmed well before that.
    hourly = min(rights.tokens_per_hour, agent.tokens_per_hour, engine.budget.tokens_per_hour)
    window = (model.context_tokens - output) / turn.conversation.token_ratio
    room = int(min(window, rights.context_tokens, agent.context_tokens or window, max(hourly / 2, _LEAST_PROMPT)))
    tools = fitting_tools(engine, turn, model, tools, room) if model.tools else ()
    tool_tokens = sum([tool.tokens for tool in tools])
    room -= tool_tokens
    if turn.preface:
        await turn.preface.prepare(turn, model)
    preface_tokens = sum([exchange.tokens for exchange in _preface(turn, ())])
    if preface_tokens > room / 2:  # in so small a window, the message itself matters more
        turn.preface = None
    else:
        room -= preface_tokens
    turn.room = room - sum(map(estimate_tokens, turn.instructions))
    await _compact(engine, turn, Room(model, turn.room - message_tokens(turn.messages)))
    assembler = turn.agent.stages(turn.classification.task).assembler
    prompt = await decided("assembler", assembler, assembler.assemble(turn, Room(model, room)))

    messages: list[Message] = []
    tokens = tool_tokens + estimate_tokens(prompt.system) + message_tokens(prompt.current)
    for exchange in (*_preface(turn, prompt.history), *prompt.history):
        messages += exchange.messages
        tokens += exchange.tokens
    if tokens > rights.context_tokens:
        raise Refused(notice("This conversation is longer than your level allows. Start a new one with /new."))
    messages += prompt.current
    if stored_file_ids(messages):
        messages = await _with_images(engine, model, messages)
    request = ModelRequest(
        model=model,
        system=prompt.system,
        messages=well_formed(messages),
        tools=tools,
        may_call_tools=may_call_tools,
        tool_choice=turn.tool_choice if may_call_tools else None,
        output_format=turn.output_format,
        output_tokens=output,
        inference=agent.inference,
        rights=rights,
        outside_text=turn.outside.in_view,
        provider_rulings=await rule_on_provider_tools(engine, turn) if engine.provider_tools else {},
    )
    return request, tokens


def _preface(turn: Turn, history: Sequence[Exchange]) -> list[Exchange]:
    text = turn.preface.text(history) if turn.preface else ""
    return [Exchange.of([UserMessage(text), AssistantMessage("Noted.")])] if text else []


async def _with_images(engine: Engine, model: Model, messages: list[Message]) -> list[Message]:
    if model.vision:
        return await engine.files.with_images(messages, _MOST_IMAGE_BYTES)
    return without_stored_images(messages, "this model cannot see images")


async def _compact(engine: Engine, turn: Turn, room: Room) -> None:
    # A delegate's conversation is a copy, not worth paying to compact. With no room at all the turn is about to be
    # refused or to have its results shortened, which must not cost the conversation.
    if turn.callers or room.tokens <= 0:
        return
    strategy = engine.strategies.get(turn.conversation.choices.get("strategy", ""), turn.agent.strategy)
    try:
        await within(_STRATEGY_SECONDS, strategy.compact(turn, room))
    except Exception:
        log.exception("the context strategy %s failed, so the assembler trims", named(strategy))


def learn_from_usage(turn: Turn, estimate: int, usage: Usage | None) -> None:
    """Kept for each conversation, as scripts differ and no user should skew another's estimates."""
    if usage and usage.input_tokens and estimate >= _TELLING_PROMPT:
        conversation = turn.conversation
        # It rises at once and sinks slowly, since too low overflows. A server that truncates in silence reports too
        # few, hence the floor.
        seen = min(max(usage.input_tokens / estimate * 1.03, 0.8), 4)
        conversation.token_ratio = round(max(seen, conversation.token_ratio * 0.98), 3)


def learn_from_overflow(engine: Engine, turn: Turn, request: ModelRequest, estimate: int, error: ModelError) -> Model:
    """The model as it is to be thought of for the next try, which is then smaller than the one refused."""
    model = request.model
    if error.window and error.window < model.context_tokens:
        engine.models.correct_window(model.id, error.window)
        return structs.replace(model, context_tokens=error.window)
    guess = int(estimate * turn.conversation.token_ratio * 0.8)
    return structs.replace(model, context_tokens=min(guess, model.context_tokens))

"""Passing a turn through the plugins' interceptors: in order on the way in, and in reverse on the way out."""

import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from msgspec import structs

from sixgate.gateway.pipeline.draft import Draft
from sixgate.gateway.pipeline.interceptor import Interception, Interceptor, Respond, Rewrite, Withhold
from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.turn.engine import Engine, StageFailed, decided, named
from sixgate.gateway.values.history import AssistantMessage, Message, UserMessage
from sixgate.gateway.values.messages import Incoming
from sixgate.gateway.values.text import valid_unicode
from sixgate.gateway.values.timing import within

log = logging.getLogger(__name__)


async def intercepted(engine: Engine, turn: Turn, answer: Callable[[Turn], Awaitable[str]]) -> str:
    """The reply to show: that of `answer`, unless an interceptor steps in. Empty if `turn.withheld` is set."""
    screening = engine.interceptors_with["outgoing"]
    with _out_of_sight(turn) if screening else nullcontext():
        text = await _first_reply(engine, turn)
        streamed = text is None and not screening
        if text is None:
            text = await answer(turn)
        if turn.withheld or turn.says_nothing(text):
            return text
        text = await _way_out(screening, turn, text)
    if not streamed:
        turn.draft.settle(text)
    if not turn.withheld:
        await _tell(engine.interceptors_with["replied"], turn, text)
    return text


async def lets_through(engine: Engine, turn: Turn) -> bool:
    """Whether a message that joins a running turn is to reach the model. It may have been rewritten on the way."""
    return await _first_reply(engine, turn) is None


async def on_arrival(engine: Engine, message: Incoming) -> Respond | Withhold | None:
    """The decision of the first interceptor that takes a message away before it is read."""
    for interceptor in engine.interceptors_with["arrived"]:
        decision: object = await decided("interceptor", interceptor, interceptor.arrived(message), interceptor.seconds)
        if decision is None:
            continue
        if not isinstance(decision, Respond | Withhold):
            raise StageFailed(f"`arrived` of {named(interceptor)} must return None, Withhold() or Respond(text)")
        return decision
    return None


async def before_paid_command(engine: Engine, message: Incoming) -> None:
    """Raises `Refused` if an interceptor will not have a model paid for this command."""
    for interceptor in engine.interceptors:
        await decided("interceptor", interceptor, interceptor.paid_command(message), interceptor.seconds)


@contextmanager
def _out_of_sight(turn: Turn) -> Iterator[None]:
    """Have the turn write to a draft that no preview or stream follows. If it ends early, none of that gets out."""
    followed = turn.draft
    turn.draft = Draft()
    try:
        yield
    except BaseException:
        turn.files.clear()
        _reword_reply(turn, "")
        turn.withheld = False  # the sender is still told that it failed or was stopped
        raise
    finally:
        turn.draft = followed


async def _first_reply(engine: Engine, turn: Turn) -> str | None:
    for interceptor in engine.interceptors:
        if interceptor in engine.interceptors_with["history"]:
            _rewrite_history(turn, interceptor.history)
        if interceptor not in engine.interceptors_with["incoming"]:
            continue
        match await _decision(interceptor, interceptor.incoming(turn)):
            case Rewrite(text):
                turn.origin = structs.replace(turn.origin, text=valid_unicode(text))
            case Respond(text):
                _remember_message(turn)
                return _replace_reply(turn, text)
            case Withhold(remember):
                if remember:
                    _remember_message(turn)
                return _replace_reply(turn, "")
    return None


def _rewrite_history(turn: Turn, rewrite: Callable[[str], str]) -> None:
    def rewritten(messages: Sequence[Message]) -> tuple[Message, ...]:
        return tuple(structs.replace(message, text=rewrite(message.text)) for message in messages)

    turn.origin = structs.replace(turn.origin, system=rewrite(turn.origin.system))
    turn.notes[:] = map(rewrite, turn.notes)
    turn.resumed_with = rewritten(turn.resumed_with)
    for exchange in turn.conversation.exchanges:
        exchange.messages = rewritten(exchange.messages)


async def _way_out(interceptors: Sequence[Interceptor], turn: Turn, text: str) -> str:
    for interceptor in reversed(interceptors):
        match await _decision(interceptor, interceptor.outgoing(turn, text)):
            case Rewrite(changed) if changed != text:
                text = _reword_reply(turn, changed)
            case Respond(changed):
                text = _replace_reply(turn, changed)
            case Withhold():
                text = _replace_reply(turn, "")
        if turn.withheld:
            break
    return text


async def _decision(interceptor: Interceptor, deciding: Awaitable[Interception]) -> Interception:
    decision: object = await decided("interceptor", interceptor, deciding, interceptor.seconds)
    match decision:
        case None | Withhold() | Rewrite(str()) | Respond(str()):
            return decision
    # Such as a bare string: taking it for "no change" would let through what was meant to be masked.
    raise StageFailed(
        f"the interceptor {named(interceptor)} must return None, Withhold(), Rewrite(text) or Respond(text)"
    )


async def _tell(interceptors: Sequence[Interceptor], turn: Turn, text: str) -> None:
    for interceptor in interceptors:
        try:
            await within(interceptor.seconds, interceptor.replied(turn, text))
        except Exception:
            log.exception("the interceptor %s failed to take note of a reply", named(interceptor))


def _remember_message(turn: Turn) -> None:
    turn.messages.append(UserMessage(turn.text, "\n".join(turn.notes), turn.images, turn.origin.provenance))


def _replace_reply(turn: Turn, text: str) -> str:
    """Make `text` all of the reply, without the files and the calls for the caller's tools that came with it."""
    turn.files.clear()
    if turn.messages and isinstance(turn.messages[-1], AssistantMessage):
        turn.messages.pop()
    return _reword_reply(turn, text)


def _reword_reply(turn: Turn, text: str) -> str:
    """Leave `text` as the only words of the turn's in history. Tool calls stay, since they had effects.

    The model's reasoning goes too, as it may repeat what was taken out.
    """
    text = valid_unicode(text).strip()
    messages = [
        AssistantMessage(calls=each.calls) if isinstance(each, AssistantMessage) else each for each in turn.messages
    ]
    last = messages[-1] if messages else None
    if isinstance(last, AssistantMessage):
        messages[-1] = AssistantMessage(text, last.calls)
    else:
        messages.append(AssistantMessage(text))
    turn.messages[:] = messages
    turn.withheld = not (text or turn.files or (isinstance(last, AssistantMessage) and last.calls))
    return text

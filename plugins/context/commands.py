"""Commands about what the model sees."""

from functools import partial

from sixgate.gateway import (
    AssistantMessage,
    Command,
    CommandCall,
    Exchange,
    Host,
    Message,
    Refused,
    Room,
    Turn,
    UserMessage,
    suggestion,
)
from sixgate.plugins.context.window import pinned_tokens

_KEPT_BY_COMPACT = 2  # exchanges


def commands(host: Host) -> list[Command]:
    return [
        Command(
            "pin", "keep the last exchange, or a note, in view for good", partial(_pin, host), changes_session=True
        ),
        Command("unpin", "list the pins, or remove one or `all`", _unpin, changes_session=True),
        Command("compact", "summarise the conversation to make room", partial(_compact, host), changes_session=True),
        Command(
            "context",
            "show the conversation's size, or choose how it is trimmed",
            partial(_context, host),
            changes_session=True,
        ),
    ]


def _room(host: Host, turn: Turn) -> Room:
    named = (turn.conversation.last_model, turn.agent.settings.model)
    model = next((host.models.require(id) for id in named if id in host.models), None) or host.models.all()[0]
    return Room(model, int(min(model.context_tokens * 0.75, turn.rights.context_tokens)))


async def _pin(host: Host, call: CommandCall) -> str:
    conversation = call.conversation
    if call.argument:
        note: list[Message] = [UserMessage(call.argument, "[Pinned]"), AssistantMessage("Noted.")]
        exchange = Exchange.of(note, call.message.sender, host.now())
    elif conversation.exchanges:
        exchange = conversation.exchanges[-1]
    else:
        raise Refused("There is nothing to pin yet. Pin a note with `/pin TEXT`.")
    if not exchange.pinned and pinned_tokens(conversation) + exchange.tokens > _room(host, call.turn()).tokens / 2:
        raise Refused("Pins may fill half of what the model sees, and that would be more. Free some with /unpin.")
    conversation.exchanges += [exchange] * bool(call.argument)
    exchange.pinned = True
    return "Pinned."


async def _unpin(call: CommandCall) -> str:
    pins = {str(n): pin for n, pin in enumerate((each for each in call.conversation.exchanges if each.pinned), 1)}
    if chosen := [pin for number, pin in pins.items() if call.argument.lower() in (number, "all")]:
        for pin in chosen:
            pin.pinned = False
        return "Unpinned."
    listing = "\n".join(f"{number}. {' '.join(pin.messages[0].text[:80].split())}" for number, pin in pins.items())
    return f"{listing}\n\nRemove one with `/unpin NUMBER`, or all with `/unpin all`." if pins else "Nothing is pinned."


async def _compact(host: Host, call: CommandCall) -> str:
    turn, before = call.turn(), call.conversation.tokens
    leaving = [exchange for exchange in call.conversation.exchanges[:-_KEPT_BY_COMPACT] if not exchange.pinned]
    if not leaving:
        return "The conversation is too short to compact."
    if not await host.component("strategy", "summary").summarise(turn, _room(host, turn), leaving):
        raise Refused("I could not make a summary, so nothing has changed. To start afresh, send /new.")
    return f"Compacted from about {before:,} tokens to {call.conversation.tokens:,}."


async def _context(host: Host, call: CommandCall) -> str:
    turn, conversation, strategies = call.turn(), call.conversation, host.engine.strategies
    if wanted := call.argument.lower():
        if wanted not in strategies:
            raise Refused(f"There is no such strategy; {suggestion(wanted, strategies)}")
        conversation.choices["strategy"] = wanted
    return (
        f"About {conversation.tokens:,} of {_room(host, turn).tokens:,} tokens are in use. "
        f"The strategy is `{conversation.choices.get('strategy', turn.agent.settings.strategy)}`; "
        f"change it with `/context {'|'.join(strategies)}`."
    )

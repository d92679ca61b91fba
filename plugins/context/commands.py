"""Commands about what the model sees."""

import re
from functools import partial

from msgspec import structs

from sixgate.gateway import (
    AssistantMessage,
    CommandCall,
    Conversation,
    Exchange,
    Host,
    Incoming,
    Message,
    Refused,
    Room,
    Turn,
    UserMessage,
    join_notices,
    least_trusted,
    notice,
)
from sixgate.gateway.text import quote_of, suggestion
from sixgate.plugins.context.window import pinned_tokens

_KEPT_BY_COMPACT = 2  # exchanges
_ALL_SESSIONS = 2**31
_QUOTE_LABEL = "[Pinned, quoting "
_AUTHORS_LINE = re.compile(r"\A> \[Quoting .*\n")


def _room(host: Host, turn: Turn) -> Room:
    named = (turn.conversation.last_model, turn.agent.settings.model)
    model = next((host.models.require(id) for id in named if id in host.models), None) or host.models.all()[0]
    return Room(model, int(min(model.context_tokens * 0.75, turn.rights.context_tokens)))


async def pin(host: Host, call: CommandCall) -> str:
    """Answer `/pin`."""
    conversation = call.conversation
    note = _note(call)
    if note:
        messages: list[Message] = [note, AssistantMessage("Noted.")]
        exchange = Exchange.of(messages, call.message.sender, host.now())
    elif conversation.exchanges:
        exchange = conversation.exchanges[-1]
    else:
        raise Refused(notice("There is nothing to pin yet. Pin a note with `/pin TEXT`."))
    if not exchange.pinned and pinned_tokens(conversation) + exchange.tokens > _room(host, call.turn()).tokens / 2:
        raise Refused(
            notice("There is no room to pin that, as pins may fill only half of what I see. Remove some with /unpin.")
        )
    if note:
        conversation.exchanges.append(exchange)
    exchange.pinned = True
    return notice("Pinned.")


def _note(call: CommandCall) -> UserMessage | None:
    """What the sender gave to be pinned: their text, and the message of someone else's that they replied to."""
    message = call.message
    if message.quote.strip() and not message.reply_to:
        quoted = quote_of(message, limit=len(message.quote))
        text = f"{quoted}\n\n{call.argument}".strip()
        label = f"{_QUOTE_LABEL}{message.replied_sender}]" if message.replied_sender else "[Pinned]"
        return UserMessage(text, label, provenance=least_trusted(message.provenance, "outside"))
    return UserMessage(call.argument, "[Pinned]", provenance=message.provenance) if call.argument else None


async def unpin(host: Host, call: CommandCall) -> str:
    """Answer `/unpin`."""
    message, wanted = call.message, call.argument.lower()
    # Each pin comes with its session, which is None for this one.
    pins: list[tuple[int | None, Exchange]] = [(None, each) for each in call.conversation.exchanges if each.pinned]
    if call.rights.manage_chat and not message.private and wanted != "all":
        pins += await _pins_elsewhere(host, message)
    chosen = [pin for number, pin in enumerate(pins, 1) if wanted in (str(number), "all")]
    for session, pin in chosen:
        if session is None:
            pin.pinned = False
        else:
            await host.sessions.edit(session, partial(_release, pin.id))
    if chosen:
        return notice("Unpinned.")
    if not pins:
        return notice("Nothing is pinned.")
    lines = []
    for number, (session, pin) in enumerate(pins, 1):
        text = _AUTHORS_LINE.sub("", pin.messages[0].text)
        line = f"{number}. {' '.join(text[:80].split())}"
        if not message.private:
            line += (
                " ("
                + _credit(pin)
                + ("" if session is None else ", " + notice("in another conversation of this chat"))
                + ")"
            )
        lines.append(line)
    return join_notices(
        "\n", [*lines, "", notice("Remove one with `/unpin NUMBER`, or all of this conversation's with `/unpin all`.")]
    )


def _credit(pin: Exchange) -> str:
    """Whose words a pin holds and, if that is someone else, who pinned them."""
    first = pin.messages[0]
    if isinstance(first, UserMessage) and first.notes.startswith(_QUOTE_LABEL):
        author = first.notes.removeprefix(_QUOTE_LABEL).removesuffix("]")
        if author != pin.sender:
            return notice(t"from `{author}`, pinned by `{pin.sender}`")
    return notice(t"from `{pin.sender}`")


async def _pins_elsewhere(host: Host, message: Incoming) -> list[tuple[int, Exchange]]:
    """Those in a group's other threads, and in its members' own conversations."""
    here = structs.replace(message.session, channel=host.post.identity(message.session.channel))
    pins = []
    for session in await host.sessions.listed(owner=message.owner, limit=_ALL_SESSIONS):
        if session.key != here:
            window = await host.sessions.window(session.id)
            pins += [(session.id, each) for each in window.exchanges if each.pinned]
    return sorted(pins, key=lambda pin: pin[1].id)


def _release(pin: int, conversation: Conversation) -> None:
    for exchange in conversation.exchanges:
        if exchange.id == pin:
            exchange.pinned = False


async def compact(host: Host, call: CommandCall) -> str:
    """Answer `/compact`."""
    turn, before = call.turn(), call.conversation.tokens
    leaving = [exchange for exchange in call.conversation.exchanges[:-_KEPT_BY_COMPACT] if not exchange.pinned]
    if not leaving:
        return notice("The conversation is too short to compact.")
    if not await host.component("strategy", "summary").summarise(turn, _room(host, turn), leaving):
        raise Refused(notice("I could not make a summary, so nothing has changed. To start afresh, send /new."))
    return notice(t"Compacted from about {before:,} tokens to {call.conversation.tokens:,}.")


async def context(host: Host, call: CommandCall) -> str:
    """Answer `/context`."""
    turn, conversation, strategies = call.turn(), call.conversation, host.turns.engine.strategies
    if wanted := call.argument.lower():
        if wanted not in strategies:
            raise Refused(notice("There is no such strategy;") + " " + suggestion(wanted, strategies))
        conversation.choices["strategy"] = wanted
    room = _room(host, turn).tokens
    strategy = conversation.choices.get("strategy", turn.agent.settings.strategy)
    choices = "|".join(strategies)
    return notice(
        t"About {conversation.tokens:,} of {room:,} tokens are in use. "
        t"The strategy is `{strategy}`; change it with `/context {choices}`."
    )

"""An `Agent`'s history as a program sees it: a list of messages, each with an id."""

import secrets
from collections.abc import Iterable

from msgspec import structs

from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.history import Conversation, Exchange, Message, exchanges_of


def as_exchanges(messages: Iterable[Message]) -> list[Exchange]:
    """Group a program's messages, which may by mistake be the dicts that other libraries take."""
    given = list(messages)
    for each in given:
        if not isinstance(each, Message):
            raise TypeError(f"a history takes `UserMessage`, `AssistantMessage` and `ToolResult`, not {type(each)}")
    return exchanges_of(given)


def give_ids(conversation: Conversation) -> None:
    """Give each message an id of its own. It is done when they are first needed, so that a turn does not pay for it."""
    taken = {""}
    for exchange in conversation.exchanges:
        messages = []
        for each in exchange.messages:
            messages.append(structs.replace(each, id=secrets.token_hex(8)) if each.id in taken else each)
            taken.add(messages[-1].id)
        exchange.messages = tuple(messages)


def exchange_at(conversation: Conversation, message: str | int) -> Exchange:
    """The exchange that holds the message with this id, or the one at this index. Raises `Refused`."""
    if isinstance(message, int):
        return conversation.exchanges[message]
    give_ids(conversation)
    for exchange in conversation.exchanges:
        if any(each.id == message for each in exchange.messages):
            return exchange
    raise Refused(f"The history has no message with the id {message!r}.")

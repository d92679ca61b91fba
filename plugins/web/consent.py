"""Which web calls need the sender's yes while outside text is in view."""

from urllib.parse import urldefrag

import msgspec
lazy from yarl import URL  # the HTTP client's own parser, so that both see the same host

from sixgate.gateway import AssistantMessage, JsonObject, ToolCall, ToolError, ToolResult, Turn


async def to_fetch(arguments: JsonObject, turn: Turn) -> str:
    """The host that the sender must allow, unless the address holds nothing that the model chose."""
    url = str(arguments.get("url", ""))
    try:
        host = URL(url).raw_host
    except ValueError:
        host = None
    if not host:
        raise ToolError("Give an http or https URL.")
    return "" if is_free_to_fetch(url, turn) else host


async def to_search(arguments: JsonObject, turn: Turn) -> str:
    """Never: the operator chose the engine, and no page's author can read what it is asked."""
    return ""


def is_free_to_fetch(url: str, turn: Turn) -> bool:
    """Whether the address was supplied, or was fetched before, as it is for the next part of a long page."""
    without_fragment = urldefrag(url).url  # a fragment is never sent
    return turn.outside.supplies(url) or turn.outside.supplies(without_fragment) or _was_fetched(url, turn)


def _was_fetched(url: str, turn: Turn) -> bool:
    for messages in (turn.messages, *(exchange.messages for exchange in turn.conversation.exchanges)):
        calls: dict[str, ToolCall] = {}
        for message in messages:
            if isinstance(message, AssistantMessage):
                calls = {call.id: call for call in message.calls}
            # A tainted result may be that of a call which nobody saw.
            elif isinstance(message, ToolResult) and message.provenance == "outside" and not message.failed:
                call = calls.get(message.call_id)
                if call and call.name == "web_fetch" and _url_of(call) == url:
                    return True
    return False


def _url_of(call: ToolCall) -> object:
    try:
        return msgspec.json.decode(call.arguments, type=JsonObject).get("url")
    except msgspec.DecodeError:
        return None

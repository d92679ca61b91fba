"""Fits the prompt into the model's window by dropping the oldest exchanges, whole."""

from collections.abc import Sequence

from sixgate.gateway import Message, Prompt, Refused, Room, ToolResult, Turn, clip, estimate_tokens, message_tokens

# Each trim changes the prompt's start and so misses the provider's cache. Trimming deep makes that rare.
_KEPT_SHARE = 0.6
_SHORTEST_RESULT = 100


class SlidingWindow:
    async def compact(self, turn: Turn, room: Room) -> None:
        history = turn.conversation.tokens
        if history > room.tokens:
            leaving = []
            for exchange in turn.conversation.exchanges:
                if history > room.tokens * _KEPT_SHARE and not exchange.pinned:
                    history -= exchange.tokens
                    leaving.append(exchange)
            turn.conversation.drop(leaving)


class BudgetAssembler:
    async def assemble(self, turn: Turn, room: Room) -> Prompt:
        system = "\n\n".join(turn.instructions)
        available = room.tokens - estimate_tokens(system)
        current, used = _fitted(turn.messages, available)
        exchanges = turn.conversation.exchanges
        await SlidingWindow().compact(turn, Room(room.model, available - used))
        return Prompt(system, exchanges, current)


def _fitted(messages: Sequence[Message], available: int) -> tuple[Sequence[Message], int]:
    """The turn so far and its size, with tool results shortened if it alone is too large."""
    used, fitted = message_tokens(messages), messages
    if used > available:
        limit = max((len(message.text) for message in messages if isinstance(message, ToolResult)), default=0)
        while used > available:
            limit //= 2
            if limit < _SHORTEST_RESULT:
                raise Refused(
                    "That is more than I can take in at once. Please send a shorter message, or ask for less."
                )
            fitted = [
                ToolResult(message.call_id, clip(message.text, limit), message.failed)
                if isinstance(message, ToolResult)
                else message
                for message in messages
            ]
            used = message_tokens(fitted)
    return fitted, used

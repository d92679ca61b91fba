"""Keeping track of the text in a turn's view that neither its sender nor the operator wrote."""

from collections.abc import Iterator, Sequence

from sixgate.gateway.values.history import AssistantMessage, Conversation, Message, ToolResult
from sixgate.gateway.values.messages import Incoming
lazy from sixgate.gateway.pipeline.addresses import Address


class OutsideText:
    """Whether the model may be obeying a third party, and which addresses it did not make up.

    A turn shares this with its delegates, since text passes both ways between them.
    """

    def __init__(self) -> None:
        self.source = ""
        """Where the first outside text came from, in words for the sender. Blank while there is none."""
        self._conversation = Conversation()
        self._turns: list[Sequence[Message]] = []
        self._texts: list[str] = []

    @property
    def in_view(self) -> bool:
        return bool(self.source)

    def add(self, source: str) -> None:
        """Note that the model is about to read outside text, from "a web page" say."""
        self.source = self.source or source

    def begin(self, message: Incoming, conversation: Conversation) -> None:
        """Take in what a turn starts from."""
        self._conversation = conversation
        if message.provenance != "trusted":
            self.add("a message that someone else may have written")
        if not message.private and _others_have_written(message, conversation):
            self.add("other members' messages")
        in_summary = bool(conversation.summary) and conversation.summary_is_outside
        if in_summary or any(exchange.outside for exchange in conversation.exchanges):
            self.add("a page, file, result or message earlier in this conversation")

    def follow(self, messages: Sequence[Message]) -> None:
        """Look for addresses in the messages of a turn or a delegate too, as they are added."""
        self._turns.append(messages)

    def supply(self, text: str) -> None:
        """Look for addresses in a text that no model wrote and that is in no message, such as the agent's prompt."""
        self._texts.append(text)

    def supplies(self, address: str) -> bool:
        """Whether an address stood whole in a message, a result or a page, and so carries none of the model's words."""
        wanted = Address(address)
        return any(wanted.stands_in(text) and not wanted.occurs_in(asked) for text, asked in self._sources())

    def _sources(self) -> Iterator[tuple[str, str]]:
        """Each text with the arguments of the call that it answers, since a result may only echo those."""
        for text in self._texts:
            yield text, ""
        for messages in (*self._turns, *(exchange.messages for exchange in self._conversation.exchanges)):
            arguments: dict[str, str] = {}
            for message in messages:
                if isinstance(message, AssistantMessage):
                    arguments |= {call.id: call.arguments for call in message.calls}
                    continue
                if message.provenance != "tainted":
                    yield message.text, arguments.get(message.call_id, "") if isinstance(message, ToolResult) else ""
                if not isinstance(message, ToolResult):
                    yield message.notes, ""


def _others_have_written(message: Incoming, conversation: Conversation) -> bool:
    if conversation.summary and not message.own_session:
        return True
    return any(exchange.sender not in ("", message.sender) for exchange in conversation.exchanges)

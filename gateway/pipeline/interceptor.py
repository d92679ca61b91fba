"""What a plugin implements to see messages on their way in, and replies on their way out."""

from dataclasses import dataclass

from sixgate.gateway.pipeline.turn import Turn
from sixgate.gateway.values.messages import Incoming


@dataclass(frozen=True)
class Rewrite:
    """Go on with this text in place of the message's or the reply's. Images and files stay as they are."""

    text: str


@dataclass(frozen=True)
class Respond:
    """Reply with this text alone. On the way in no model is asked; on the way out the reply's files are dropped."""

    text: str


@dataclass(frozen=True)
class Withhold:
    """Send no reply. On the way in, no model is asked."""

    remember: bool = False
    """On the way in: keep the message in the history, so that the model reads it in a later turn."""


Interception = Rewrite | Respond | Withhold | None
"""What an interceptor decides. None lets the text pass as it is."""


class Interceptor:
    """Sees each turn, whatever answers it. Override any of the methods.

    Raise `Refused` from `incoming` or `outgoing` to tell the sender why there is no answer. Any other failure in
    them also ends the turn without one.
    """

    seconds: float = 10
    """How long each call may take."""

    async def arrived(self, message: Incoming) -> Respond | Withhold | None:
        """Take one message from a channel away from the model, before it is joined with others or its files are read.

        A message can come here more than once. `Respond` leaves nothing in the history.
        """
        return None

    async def paid_command(self, message: Incoming) -> None:
        """Raise `Refused` to stop a command that `uses_model`, such as `/compact`, before it runs."""

    async def incoming(self, turn: Turn) -> Interception:
        """Decide on `turn.text` before any stage reads it. A turn that resumes after a crash comes here again."""
        return None

    def history(self, text: str) -> str:
        """Rewrite text that reaches the model without having been a turn's message, as a mask must.

        That is pins, a group's other messages, and the history and system prompt that a program sends. A text may come
        here more than once.
        """
        return text

    async def outgoing(self, turn: Turn, text: str) -> Interception:
        """Decide on the whole reply. If any interceptor overrides this, previews and streams wait for the decision."""
        return None

    async def replied(self, turn: Turn, text: str) -> None:
        """Take note of the reply as it goes out. This holds up no stream, and a failure is only logged."""


INTERCEPTOR_METHODS = ("arrived", "paid_command", "incoming", "history", "outgoing", "replied")

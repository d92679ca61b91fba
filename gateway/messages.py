"""What travels between channels and the bus."""

from typing import Literal

from msgspec import Struct


class SessionKey(Struct, frozen=True, gc=False):
    """One conversation. The fields are never joined into an identifier, so two sessions cannot collide."""

    channel: str
    chat: str
    thread: str = ""

    def __str__(self) -> str:
        return f"{self.channel}:{self.chat}" + (f"/{self.thread}" if self.thread else "")


class Incoming(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A message that a channel received."""

    id: str
    """Unique within the channel, and the same when the platform delivers the message again."""
    session: SessionKey
    sender: str
    """`platform:id`, the same through every bot of the platform."""
    text: str
    sent_at: float
    """Unix time by the platform's clock, so that a backlog is not mistaken for a flood."""
    private: bool = True
    sender_name: str = ""
    reply_to: str = ""
    """The platform's id, as `Channel.send` returned it, of the bot's message that this replies to."""
    problem: str = ""
    """Set for a message that the channel cannot read: an admitted sender is told this, and no turn starts."""


ReplyKind = Literal["answer", "notice", "failure"]


class Outgoing(Struct, frozen=True, kw_only=True):
    """A reply for a channel to deliver."""

    session: SessionKey
    text: str
    """Markdown."""
    kind: ReplyKind = "answer"
    """A model's answer, the gateway's own words, or the reason why a message got no answer."""
    answers: tuple[str, ...] = ()
    """The ids of the incoming messages that this settles."""

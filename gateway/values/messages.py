"""What travels between channels and the bus."""

import re
from typing import Literal

from msgspec import Struct

from sixgate.gateway.values.history import Provenance
from sixgate.gateway.values.models import Tally

SILENCE = "NO_REPLY"
"""What a model answers, to an unprompted message, for nothing to be sent."""
STOPPED = "Stopped."
"""What a program is told when the message that it waits on is stopped."""

_SILENCE = r"[*_`\[]{0,3}NO\\?_REPLY[*_`\].]{0,4}"
# Within a sentence, the marker is a word that the model means to say.
_SILENCE_BEFORE = re.compile(rf"\A(?:{_SILENCE}(?:[ \t]*(?:[\r\n]+|\Z)|:\s+|\s+[-—]\s+|\s+(?=[^a-z\s])))+")
_SILENCE_AFTER = re.compile(rf"(?:\n[ \t]{{0,8}}|(?<=[.!?。\uff01\uff1f]) {{0,8}}| (?=NO_REPLY\Z)){_SILENCE}\Z")
_MOST_MARKERS = 5


def without_silence(reply: str) -> str:
    """The report in a reply that has `SILENCE` before or after it. Empty if the marker is all that it says."""
    report = _SILENCE_BEFORE.sub("", reply.strip())
    for _ in range(_MOST_MARKERS):
        report = _SILENCE_AFTER.sub("", report).rstrip()
    return report


class SessionKey(Struct, frozen=True, gc=False):
    """One conversation. The fields are never joined into an identifier, so two sessions cannot collide."""

    channel: str
    chat: str
    thread: str = ""
    member: str = ""
    """In a group where each member has a conversation of their own: whose this is."""

    def __str__(self) -> str:
        thread = f"/{self.thread}" if self.thread else ""
        member = f"~{self.member}" if self.member else ""
        return f"{self.channel}:{self.chat}{thread}{member}"


class Attachment(Struct, frozen=True, omit_defaults=True):
    """A file that stays with the platform until its turn comes, so that taking a message in never waits for it."""

    ref: str
    """Whatever `Channel.download` needs, and no secret."""
    media_type: str
    name: str = ""
    size: int = 0
    """Bytes, if the platform says."""
    seconds: float = 0
    """Of a recording, if the platform says."""
    provenance: Provenance = "trusted"
    """Set it to `outside` for a file of another message, such as the one replied to, or `tainted` for the bot's own."""
    author: str = ""
    """Who sent it, as `platform:id`, if that is not this message's sender. What is kept of it is erased with them."""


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
    chat_name: str = ""
    """The title of the group, if the platform says."""
    username: str = ""
    """The sender's unique @name, without the @. It is kept for those who are let in, so that `/ban` can take it."""
    language: str = ""
    """The language of the sender's app, as a BCP 47 tag such as `pt-BR`, if the platform says."""
    timezone: str = ""
    """The time zone in the sender's profile, as an IANA name such as `Europe/Madrid`, if the platform says."""
    mentions: tuple[tuple[str, str], ...] = ()
    """For a command: each piece of its text that the platform links to a person, with their `platform:id`."""
    replied_sender: str = ""
    """For a command: the person whose message it replies to, as `platform:id`."""
    attachments: tuple[Attachment, ...] = ()
    reply_to: str = ""
    """The platform's id, as `Channel.send` returned it, of the bot's message that this replies to."""
    quote: str = ""
    """The text that this replies to, or the part of it that the sender picked."""
    quote_authors: tuple[str, ...] = ()
    """Who wrote `quote`, as `platform:id`, if it is another person. It is erased with them."""
    edits: str = ""
    """The id of the message that this is a new wording of. It is dropped unless that one still awaits its answer."""
    more_follows: bool = False
    """It is likely one piece of an album or a long paste, so its turn waits a moment for the rest."""
    overheard: bool = False
    """Said in a group, and not to the bot: it joins the conversation and gets no reply."""
    unprompted: bool = False
    """Sent on the sender's behalf, by a schedule say. It has a turn to itself, which may end in `SILENCE`."""
    remark: str = ""
    """Put ahead of the reply, if there is one."""
    awaited: bool = False
    """A program waits on it: it is told at once if it is not queued, may offer it again, and hears if it is stopped."""
    agent: str = ""
    """The agent or other delegate that is to answer, in place of the session's agent."""
    system: str = ""
    """Added to the agent's prompt for this turn."""
    replaces_prompt: bool = False
    """`system` takes the place of the agent's prompt, if the sender has the right `replace_prompt`."""
    problem: str = ""
    """Set for a message that the channel cannot read: an admitted sender is told this, and no turn starts."""
    provenance: Provenance = "trusted"
    """Set it to `outside` if the sender did not write the text, as in a forward. Such a text is never a command."""

    @property
    def owner(self) -> str:
        """Whose files and memory its turn works with: the sender's in private, and otherwise the chat's."""
        return self.sender if self.private else f"chat {self.sender.partition(':')[0]}:{self.session.chat}"

    @property
    def own_session(self) -> bool:
        return self.private or bool(self.session.member)


class Button(Struct, frozen=True):
    """Pressing it is the same as typing its command, so a forged press gains nothing."""

    label: str
    command: str


class File(Struct, frozen=True):
    """A named file with its content, to send or to upload."""

    name: str
    media_type: str
    data: bytes


IdKind = Literal["person", "group", "chat"]
"""What an id stands for. A chat is a group or a private chat."""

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
    replaces: str = ""
    """The platform's id of the turn's preview, which is to become the reply's first part."""
    buttons: tuple[Button, ...] = ()
    """Only the gateway adds these, and the text names their commands too, so a channel may leave them out."""
    files: tuple[File, ...] = ()
    tally: Tally | None = None
    """For a message that is `awaited`."""
    id: str = ""
    """Unique, and the same at each attempt to deliver it. A reply that is not stored has none."""
    about: tuple[str, ...] = ()
    """The people whose words it repeats. A channel that stores it must erase it with them, as `Mailbox` does."""

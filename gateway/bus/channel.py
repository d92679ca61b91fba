"""What a channel adapter implements, and what it is handed."""

import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Protocol, Self

import trio

from sixgate.gateway.pipeline.draft import Draft
from sixgate.gateway.values.errors import Refused
from sixgate.gateway.values.messages import Attachment, IdKind, Incoming, Outgoing, SessionKey

log = logging.getLogger(__name__)

_CLOSE_SECONDS = 5


class Inbox(Protocol):
    """Where a channel hands in the messages and ratings that it receives."""

    async def accept(self, messages: Sequence[Incoming]) -> None:
        """Return once the messages are safe to acknowledge to the platform: stored and synced, or refused.

        On `StoreError` none was taken; offer them again later. A channel whose `redelivers` is false is kept waiting
        instead. Repeats are dropped.
        """

    async def rate(self, session: SessionKey, sender: str, shown_as: str, *, good: bool, private: bool) -> None:
        """Pass on a reaction to the message for which `send` returned `shown_as`, in any thread of the chat."""

    async def has_addressed(self, session: SessionKey, sender: str) -> bool:
        """Whether this person has lately written to the bot in this session."""

    def alive(self) -> None:
        """Report real progress, such as a completed poll. Health and the restart backoff go by it."""


class Preview(Protocol):
    """A slow turn, for a channel to show."""

    @property
    def message(self) -> Incoming:
        """The one being answered."""

    @property
    def draft(self) -> Draft:
        """Stays empty for a sender whose level has no streaming."""

    @property
    def text(self) -> str:
        """The draft's, made fit to show as the finished reply will be."""

    @property
    def shown_as(self) -> str:
        """The platform's id of the message that shows this turn, also one from before a crash."""

    async def remember(self, shown_as: str) -> None:
        """Note a message that was posted for this turn. The reply then names it in `replaces`."""


class Channel[Part](ABC):
    """A chat platform. `connect` and `listen` are restarted with backoff after any error but `FatalError`."""

    platform: str
    """The first half of its senders' ids."""
    owners: Sequence[str] = ()
    """Senders who are owners without being listed, because reaching this channel proves it."""
    preview_after: float | None = None
    """Seconds that a turn may take before `preview` starts; None if the channel has no previews."""
    stalled_after: float | None = None
    """Seconds without `Inbox.alive` after which the channel counts as unhealthy; None if silence is normal."""
    listens: bool = False
    """It passes on what a group's members say to each other, so `chat_history` can read that group."""
    greets: bool = False
    """`listen` has a connection to make, so the channel is not healthy until it has called `Inbox.alive`."""
    awaits_replies: bool = False
    """Its clients wait for a reply to each message, so they are told when one is withheld."""
    max_file_bytes: int = 0
    """The largest file that a reply can carry."""
    exclusive: bool = False
    """The platform allows one connection, so only one daemon, or one config during a reload, connects at a time."""
    stateless: bool = False
    """`connect` and `send` are plain requests that hold nothing open, so `exclusive` applies only to `listen`."""
    redelivers: bool = True
    """The platform offers a message again until it is acknowledged. If not, `Inbox.accept` waits for the store."""
    command_prefix: str = "/"
    """What people type before a command's name. Notices are spelled with it, but `Incoming.text` has a slash."""

    @property
    def has_one_connection(self) -> bool:
        """Whether `connect` has to wait until every other connection of this bot is closed."""
        return self.exclusive and not self.stateless

    @abstractmethod
    async def connect(self) -> str:
        """Return the bot's own id. The store knows the channel by it, so renaming a config table orphans nothing."""

    @abstractmethod
    async def listen(self, inbox: Inbox) -> None:
        """Pass messages to the inbox until cancelled. `send` must go on working afterwards, while turns finish."""

    @abstractmethod
    def split(self, reply: Outgoing) -> Sequence[Part]:
        """Render a reply as the platform's messages, always in the same way: delivery resumes by part number."""

    @abstractmethod
    async def send(self, reply: Outgoing, part: Part) -> str:
        """Make one attempt, with a deadline, and return the platform's id for the message; or raise `DeliveryError`."""

    async def close(self) -> None:  # noqa: B027 (most channels hold nothing open)
        """Release what `connect` opened, within five seconds. Called after each `connect`, even one that failed.

        At shutdown this comes after the last reply. From then on `send` should raise `DeliveryError`.
        """

    @asynccontextmanager
    async def closing(self) -> AsyncIterator[Self]:
        """Call `close` however the block ends. A failure to close is only logged."""
        try:
            yield self
        finally:
            with trio.move_on_after(_CLOSE_SECONDS, shield=True):
                try:
                    await self.close()
                except Exception:
                    log.exception("a channel of %s could not be closed", self.platform)

    def id_problem(self, id: str, kind: IdKind) -> str:
        """If the platform cannot have this id, a description of those it has. The config and `/ban` then refuse it."""
        return ""

    def normal_id(self, id: str) -> str:
        """The form in which this channel gives an id that can be written in several ways, as in any letter case."""
        return id

    async def has_username(self, sender: str, username: str) -> bool:
        """Whether someone still has the @name that their last message came with, since names can change hands."""
        return True

    def can_ask(self, session: SessionKey) -> bool:
        """Whether a person is there to see a question and answer it. If not, a call that needs their yes is denied."""
        return True

    async def reserve_reply(self, message: Incoming) -> None:  # noqa: B027 (most channels can always reply)
        """Called before a model is paid to answer. Raise `Refused` if the answer could not be sent."""

    async def private_chat(self, sender: str) -> str | None:
        """The chat in which to write to one of this platform's people unasked, if there is a way to."""
        return None

    async def open_thread(self, chat: SessionKey, title: str) -> str:
        """Begin a thread or a topic under a plain title, and return its id; or "" where there are none.

        Makes one attempt, and may raise `DeliveryError`.
        """
        return ""

    async def preview(self, preview: Preview) -> None:  # noqa: B027 (showing nothing is the default)
        """Show a slow turn's progress. Cancelled when the turn ends; a failure costs only the preview."""

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        """Raise `Refused`, with the end of the sentence "I could not read it: …", or `HttpError`."""
        raise Refused("this channel takes no files")

    async def files_before(self, message: Incoming) -> tuple[Attachment, ...]:
        """The files of the message that began this one's thread. It is asked until the thread has had an answer."""
        return ()

    async def said_before(self, message: Incoming) -> str:
        """What was written in a group's thread ahead of the first message that reaches the bot, one line each.

        A line that begins `platform:id: ` or `platform:id (username): ` is erased with that person.
        """
        return ""

    async def is_outsider(self, sender: str) -> bool:
        """Whether `platform:*` leaves this person out, as it does a workspace's guests.

        Asked for every message, so cache it and give it a deadline. A failure refuses them.
        """
        return False

    def setup_advice(self) -> str:
        """For `sixgate init`, after `connect`: what the operator must do before anyone can write to the bot."""
        return ""

    async def diagnose(self) -> Sequence[str]:
        """For `sixgate doctor`, after `connect`: what is set up wrongly at the platform, each with its fix."""
        return ()


def connection_lock(channel: str) -> str:
    """The name under which a daemon holds a channel's one connection. The bot's id is not known before connecting."""
    return f"connect {channel}"

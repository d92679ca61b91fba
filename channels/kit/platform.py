"""What a chat platform supplies to `ChatChannel`: its limits, its calls and its errors."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from msgspec import Struct

from sixgate.channels.kit.pacing import Rate
from sixgate.channels.kit.richtext import RichText
from sixgate.gateway import Button, DeliveryError, File, Preview, SessionKey, SixgateError


class Limits(Struct, frozen=True, kw_only=True):
    """What a platform can do, and how much of it. An ability that is left out is one that the platform lacks."""

    max_units: int = 2**20
    """The length of one message, in UTF-16 units."""
    max_bytes: int | None = None
    """The length of one message's text, in UTF-8 bytes."""
    length_of: Callable[[RichText], int] | None = None
    """For a platform that counts its own markup and escapes: a part's length as sent, which must fit `max_units`."""
    max_spans: int = 0
    """Styled pieces in one message. With none, replies are plain text, and each link is followed by its address."""
    multiline: bool = True
    """Whether a message can hold a line break. If not, each line is a message."""
    button_bytes: int = 0
    """The longest command that a button can carry."""
    overall_rate: Rate | None = None
    """Messages to all chats together."""
    private_rates: tuple[Rate, ...] = ()
    """Messages to one private chat."""
    group_rates: tuple[Rate, ...] = ()
    """Messages to one group."""
    edit_rate: Rate | None = None
    """Edits in all chats together, if the platform counts them apart from messages."""
    private_edit_every: float = 0
    """Seconds between the edits of a preview in a private chat."""
    group_edit_every: float = 0
    """Seconds between the edits of a preview in a group."""
    draft_every: float = 0
    """Seconds between calls of `show_draft`, which then takes the place of edits in private chats."""
    typing_every: float = 0
    """Seconds between calls of `show_typing`."""


class Bot(Struct, frozen=True):
    """The account that a channel has logged in to."""

    id: str
    """The store knows the channel by it, so it must be the same at each start."""
    mention: re.Pattern[str]
    """Finds the bot's name in a message, with the spaces and punctuation that follow it."""


class Part(Struct, frozen=True):
    """One message's worth of a reply, within the platform's `Limits`."""

    rich: RichText
    reply_to: str = ""
    """In a group, the first part has the `ChatMessage.id` of the message that it answers."""
    replaces: str = ""
    """The id of the message to edit."""
    buttons: tuple[Button, ...] = ()
    is_preview: bool = False
    """It shows a turn's progress, and is not yet the reply."""
    key: str = ""
    """Up to 25 letters, digits and hyphens, the same at each attempt: for a platform that drops repeated sends."""
    answers: tuple[str, ...] = ()
    """The first part has the `ChatMessage.id` of each message that the reply settles."""


class Upload(Struct, frozen=True):
    """A file that goes out with a reply."""

    file: File
    key: str
    """As `Part.key`."""


class PlatformError(SixgateError):
    """The platform itself said no. The keywords say what follows; with none, the call is tried again later.

    `permanent`: trying again cannot help. `retry_after`: seconds for which the chat must be left alone.
    `maybe_sent`: the message may have arrived all the same. `bad_token`: the operator must replace a credential.
    `bad_content`: a plainer message might be taken. `cannot_edit`: that plainer message must be a new one.
    """

    def __init__(
        self,
        problem: str,
        *,
        permanent: bool = False,
        retry_after: float | None = None,
        maybe_sent: bool = False,
        bad_token: bool = False,
        bad_content: bool = False,
        cannot_edit: bool = False,
    ) -> None:
        super().__init__(problem)
        # A bad token is never permanent: the work can go on once the operator has replaced it.
        self.permanent = permanent and not bad_token
        self.retry_after = retry_after
        self.maybe_sent = maybe_sent
        self.bad_token = bad_token
        self.bad_content = bad_content
        self.cannot_edit = cannot_edit


class PlatformCalls(ABC):
    """The calls that put something in a chat.

    Each makes one attempt, with a deadline. It raises `PlatformError` for a refusal, and lets `HttpError` and a
    socket's errors pass. Only `is_private` and `post` are needed; the others go with the abilities in `Limits`.
    """

    @abstractmethod
    def is_private(self, chat: str) -> bool:
        """Whether this is one person's chat with the bot."""

    @abstractmethod
    async def post(self, session: SessionKey, part: Part) -> str:
        """Send a new message and return its id, or "" on a platform without ids."""

    async def edit(self, session: SessionKey, part: Part) -> None:
        """Make the message `part.replaces` show this part. It is no error if it does already."""
        raise PlatformError("this platform cannot edit", permanent=True, bad_content=True, cannot_edit=True)

    async def upload(self, session: SessionKey, upload: Upload) -> str:
        """Send a file of up to `max_file_bytes`, and return its id."""
        raise DeliveryError("this platform takes no files", permanent=True)

    async def show_typing(self, session: SessionKey) -> None:
        """Show for a few seconds that the bot is writing."""
        raise PlatformError("this platform has no typing sign", permanent=True)

    async def show_draft(self, preview: Preview, rich: RichText) -> None:
        """Show the reply so far, which may be empty, in a form that leaves no message behind."""
        raise PlatformError("this platform has no drafts", permanent=True)

    def without_styles(self, rich: RichText) -> str:
        """The text to send where styles are missing or refused."""
        return rich.plain()

"""The parts of Discord's objects that are used. Discord calls a server a guild."""

from datetime import datetime

from msgspec import Struct

_EPOCH_MILLISECONDS = 1_420_070_400_000
_TIME_SHIFT = 22


def seconds_of(id: str) -> float:
    """The Unix time at which an id was made."""
    return ((int(id) >> _TIME_SHIFT) + _EPOCH_MILLISECONDS) / 1000


def id_at(seconds: float) -> int:
    """The lowest id that can have been made at a Unix time."""
    return max(int(seconds * 1000) - _EPOCH_MILLISECONDS, 0) << _TIME_SHIFT


class Identified(Struct, frozen=True):
    """Any object, when only its id matters."""

    id: str


class User(Struct, frozen=True):
    """A person or a bot."""

    id: str = ""
    username: str = ""
    global_name: str | None = None
    bot: bool = False

    @property
    def name(self) -> str:
        """The name that others see."""
        return self.global_name or self.username


class Member(Struct, frozen=True):
    """A user within one server."""

    user: User | None = None
    roles: tuple[str, ...] = ()


class Application(Struct, frozen=True):
    """What a bot belongs to, and what its commands are registered under."""

    id: str
    flags: int = 0

    @property
    def reads_content(self) -> bool:
        """Whether the Message Content intent is on. Verified apps and the others have a flag each."""
        return bool(self.flags & (1 << 18 | 1 << 19))


class _RoleTags(Struct, frozen=True):
    bot_id: str | None = None


class Role(Struct, frozen=True):
    """A role in a server. Each bot has one of its own, which its tags name."""

    id: str
    tags: _RoleTags | None = None


class Overwrite(Struct, frozen=True):
    """What one channel grants or denies to a role or a member."""

    id: str
    allow: str = "0"
    deny: str = "0"


class _ThreadState(Struct, frozen=True):
    archive_timestamp: datetime


class Place(Struct, frozen=True):
    """What Discord calls a channel: a server's channel, a thread, a forum post or a direct chat."""

    id: str
    type: int = 0
    name: str | None = None
    guild_id: str | None = None
    parent_id: str | None = None
    owner_id: str | None = None
    last_message_id: str | None = None
    permission_overwrites: tuple[Overwrite, ...] = ()
    thread_metadata: _ThreadState | None = None

    @classmethod
    def direct(cls, id: str) -> Place:
        """A person's chat with the bot."""
        return cls(id, type=1)

    @property
    def is_direct(self) -> bool:
        """Whether it is a person's chat with the bot."""
        return self.type == 1

    @property
    def is_thread(self) -> bool:
        """Forum posts are threads too."""
        return self.type in (10, 11, 12)

    @property
    def is_forum(self) -> bool:
        """Whether it holds only posts, and no messages of its own."""
        return self.type in (15, 16)

    @property
    def has_public_threads(self) -> bool:
        """Text and announcement channels can have them, and forums."""
        return self.type in (0, 5) or self.is_forum

    @property
    def has_private_threads(self) -> bool:
        """Only a text channel can have them."""
        return self.type == 0

    @property
    def chat(self) -> str:
        """The chat whose rights apply here. A thread has its parent's."""
        if self.is_direct:
            return f"dm-{self.id}"
        return self.parent_id if self.is_thread and self.parent_id else self.id

    @property
    def thread(self) -> str:
        """As a session names it."""
        return self.id if self.is_thread else ""


def is_direct(chat: str) -> bool:
    """Discord's ids do not say what they name, so a direct chat's has a prefix here."""
    return chat.startswith("dm-")


def channel_id(chat: str, thread: str = "") -> str:
    """Discord's id for the place where a session's messages are."""
    return thread or chat.removeprefix("dm-")


class Guild(Struct, frozen=True):
    """A server. The gateway gives its channels and threads, and the bot's list of servers its permissions."""

    id: str = ""
    name: str = ""
    permissions: str = "0"
    channels: tuple[Place, ...] = ()
    threads: tuple[Place, ...] = ()


class Threads(Struct, frozen=True):
    """A list of threads."""

    threads: tuple[Place, ...] = ()
    has_more: bool = False


class Attached(Struct, frozen=True):
    """A file in a message. A voice message is one with a duration."""

    id: str
    url: str = ""
    filename: str = ""
    content_type: str | None = None
    size: int = 0
    duration_secs: float | None = None


class _Field(Struct, frozen=True):
    name: str = ""
    value: str = ""


class Embed(Struct, frozen=True):
    """A link's preview, or with the type `rich`, a card that an app wrote."""

    type: str = "rich"
    title: str | None = None
    description: str | None = None
    fields: tuple[_Field, ...] = ()


class Contents(Struct, frozen=True, kw_only=True):
    """What a message holds, which is all that a forward keeps of it."""

    content: str = ""
    mentions: tuple[User, ...] = ()
    attachments: tuple[Attached, ...] = ()
    embeds: tuple[Embed, ...] = ()
    sticker_items: tuple[Identified, ...] = ()


class _Snapshot(Struct, frozen=True):
    message: Contents


class _Poll(Struct, frozen=True):
    pass


class _Emoji(Struct, frozen=True):
    name: str | None = None


class _Counts(Struct, frozen=True):
    burst: int = 0  # "super reactions"


class Tally(Struct, frozen=True):
    """One of the emojis that stand on a message. Who gave it has to be asked apart."""

    emoji: _Emoji
    count_details: _Counts = _Counts()


class Message(Contents, frozen=True, kw_only=True):
    """One from the history has no `guild_id`, wherever it was written."""

    id: str
    channel_id: str
    guild_id: str | None = None
    type: int = 0
    author: User = User()
    webhook_id: str | None = None
    edited_timestamp: str | None = None
    mention_roles: tuple[str, ...] = ()
    referenced_message: Message | None = None
    message_snapshots: tuple[_Snapshot, ...] = ()
    poll: _Poll | None = None
    reactions: tuple[Tally, ...] = ()

    @property
    def is_from_person(self) -> bool:
        """Whether it is a message or a reply, and not a bot's, a webhook's or a note such as "Ann joined"."""
        return self.type in (0, 19) and bool(self.author.id) and not (self.author.bot or self.webhook_id)

    @property
    def forwarded(self) -> Contents | None:
        """What it passes on, if it is a forward."""
        return self.message_snapshots[0].message if self.message_snapshots else None


class AddedReaction(Struct, frozen=True):
    """An emoji that somebody put on a message."""

    user_id: str
    channel_id: str
    message_id: str
    emoji: _Emoji
    guild_id: str | None = None
    message_author_id: str | None = None


class _Option(Struct, frozen=True):
    value: str = ""


class _InteractionData(Struct, frozen=True):
    name: str = ""
    options: tuple[_Option, ...] = ()
    custom_id: str = ""


class Interaction(Struct, frozen=True):
    """A slash command or a press of a button."""

    id: str
    type: int
    token: str
    channel_id: str
    guild_id: str | None = None
    channel: Place | None = None
    data: _InteractionData = _InteractionData()
    member: Member | None = None
    user: User = User()
    locale: str = ""

    @property
    def is_command(self) -> bool:
        """Whether it is a slash command."""
        return self.type == 2

    @property
    def sender(self) -> User:
        """In a server, the user comes within the member."""
        return self.member.user if self.member and self.member.user else self.user

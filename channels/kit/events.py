"""What happens in a chat, in the same form for every platform. People and chats go by the platform's own ids."""

from msgspec import Struct

from sixgate.gateway import Attachment, Provenance


class Locale(Struct, frozen=True):
    """A person's language and time zone, as far as the platform knows them."""

    language: str = ""
    """A BCP 47 tag, such as `pt-BR`. Letter case does not matter, and `_` may stand for `-`."""
    timezone: str = ""
    """An IANA name, such as `Europe/Madrid`."""
    name: str = ""
    """Their display name, if the same look-up gives it. It serves for a message that came without one."""


class ChatMessage(Struct, frozen=True, kw_only=True):
    """Something that a person wrote, whether or not it is meant for the bot."""

    id: str
    """Unique within the channel, and the same when the platform delivers the message again."""
    chat: str
    sender: str
    text: str
    """As it was written, with the bot's name and any command prefix."""
    sent_at: float
    """Unix time, by the platform's clock if it gives one."""
    private: bool
    thread: str = ""
    sender_name: str = ""
    chat_name: str = ""
    """The title of the group, if it came with the message."""
    username: str = ""
    """The sender's unique @name, without the @."""
    locale: Locale | None = None
    """The sender's, if it came with the message. Otherwise `ChatChannel.locale_of` is asked."""
    attachments: tuple[Attachment, ...] = ()
    unreadable: str = ""
    """The kind of thing that it holds, such as "video", if that cannot be read. The sender is told."""
    remark: str = ""
    """A notice for the sender about a part of it that was left out for some other reason."""
    calls_bot: bool = False
    """It is meant for the bot although its text may not say so, as a reply to the bot is."""
    continues_thread: bool = False
    """It is meant for the bot if its sender has lately written to the bot in this thread."""
    reply_to: str = ""
    """The id, as `post` returned it, of the bot's message that it replies to."""
    replied_sender: str = ""
    """The person whose message it replies to."""
    quote: str = ""
    """The text that it replies to or passes on."""
    quote_authors: tuple[str, ...] = ()
    """The ids of the people who wrote `quote`, where the platform says, so that it is erased with them."""
    mentions: tuple[tuple[str, str], ...] = ()
    """Each piece of its text that the platform links to a person, with that person's id."""
    provenance: Provenance = "trusted"
    """`outside` if it holds words that are not the sender's. It is then never a command."""
    forwarded: bool = False
    """`text` itself is somebody else's, so the bot's name in it calls nobody."""
    forwarded_from: str = ""
    """The name of a forward's author, for the model."""
    more_follows: bool = False
    """It is likely one piece of an album or a long paste."""
    album: str = ""
    """The id that the pieces of one album share."""


class MessageEdit(Struct, frozen=True, kw_only=True):
    """A change to a message. It corrects a message that still awaits its answer, and otherwise starts no turn."""

    message: ChatMessage
    """As it now reads, with the id that it had before."""
    version: str
    """Differs between edits of one message, and is the same when the platform delivers an edit again."""


class ButtonPress(Struct, frozen=True, kw_only=True):
    """A press of one of the bot's buttons, or of a control of the platform's own that stands for a command."""

    id: str
    """Unique within the channel, and the same when the platform delivers the press again."""
    chat: str
    sender: str
    command: str
    private: bool
    thread: str = ""
    locale: Locale | None = None


class Reaction(Struct, frozen=True, kw_only=True):
    """An emoji that a person put on a message. A thumb up or down on a reply rates it."""

    chat: str
    sender: str
    message: str
    """The message's id, as `post` returned it."""
    emoji: str
    private: bool


def rating_of(emoji: str) -> bool | None:
    """True for a thumb up and False for a thumb down, in any skin tone. Any other emoji rates nothing."""
    return {"👍": True, "👎": False}.get(emoji[:1])


type ChatEvent = ChatMessage | MessageEdit | ButtonPress | Reaction

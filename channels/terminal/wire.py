"""What `sixgate chat` and the terminal channel say to each other over the private socket."""

from msgspec import Struct

from sixgate.gateway import Outgoing

CHANNEL = "terminal"
STOP = "stop"


SENDER = "terminal:local"
HISTORY_FILE = "chat_history"
"""In the data directory: what the owner has typed, for the line editor."""


class Say(Struct, tag=True):
    """The client makes the id, so that it can repeat a message to another gateway without getting two answers."""

    id: str
    text: str
    agent: str = ""


class Hello(Struct):
    """A client's first words."""

    session: str
    interactive: bool
    """Whether it shows drafts, and replies that nobody else is waiting for."""
    hosting: bool = False
    """Whether the gateway runs in this client's process."""
    unanswered: list[Say] = []
    seen: list[str] = []
    """Keys of replies, in case the last gateway stopped before it heard of them."""


class Seen(Struct, tag=True):
    """The reply has been shown, so the gateway need keep it no longer."""

    key: str


class Leave(Struct, tag=True):
    """A client's last words."""


Request = Say | Seen | Leave


class Welcome(Struct):
    """The channel's first words."""

    unread: int
    config_file: str = ""
    """The file that the gateway runs on, if any."""


class Progress(Struct, tag=True):
    """The draft that answers message `id` is now its first `keep` characters, then `text`."""

    id: str
    keep: int
    text: str
    activity: str
    is_asking: bool = False


class Delivery(Struct, tag="Reply"):
    """A reply on its way to a client, with the key by which the client confirms it."""

    key: str
    outgoing: Outgoing


class Ended(Struct, tag=True):
    """The message was stopped, and gets no reply."""

    id: str


class Temporary(Struct, tag=True):
    """This gateway will stop with the chat that started it. The other chats should then start one of their own."""


class Farewell(Struct, tag=True):
    """All that the client said before leaving has been dealt with."""

    others_waiting: bool


Update = Progress | Delivery | Ended | Temporary | Farewell

"""The parts of the client-server API's JSON that the channel reads."""

import builtins
from typing import Any

import msgspec
from msgspec import Struct, field

type Json = dict[str, Any]


class Account(Struct, frozen=True):
    """Whom an access token belongs to."""

    user_id: str
    device_id: str = ""


class Event(Struct, frozen=True):
    """An event of a room, or one sent to this device. The server vouches for all but `content`."""

    type: str = ""
    sender: str = ""
    content: Json = {}
    event_id: str = ""
    origin_server_ts: int = 0
    state_key: str | None = None
    unsigned: Json = {}

    def text(self, key: str) -> str:
        """A string of the content, or "" if its sender put something else there."""
        value = self.content.get(key)
        return value if isinstance(value, str) else ""

    def read[T](self, shape: builtins.type[T]) -> T | None:
        """The content as a struct, or None if it has another shape."""
        try:
            return msgspec.convert(self.content, shape)
        except msgspec.ValidationError:
            return None


class Events(Struct, frozen=True):
    """A list of events. In a timeline, `limited` says that some were left out before `prev_batch`."""

    events: list[Event] = []
    limited: bool = False
    prev_batch: str = ""


class RoomNews(Struct, frozen=True):
    """What one sync says of one room."""

    state: Events = Events()
    timeline: Events = Events()
    invite_state: Events = Events()


class RoomsNews(Struct, frozen=True):
    """Rooms by id, under the bot's membership of each."""

    join: dict[str, RoomNews] = {}
    invite: dict[str, RoomNews] = {}
    leave: dict[str, RoomNews] = {}


class DeviceLists(Struct, frozen=True):
    """The people whose devices have changed, and those who no longer share an encrypted room with the bot."""

    changed: list[str] = []
    left: list[str] = []


class Sync(Struct, frozen=True):
    """A response of `/sync`."""

    next_batch: str
    rooms: RoomsNews = RoomsNews()
    to_device: Events = Events()
    device_lists: DeviceLists = DeviceLists()
    device_one_time_keys_count: dict[str, int] = {}
    device_unused_fallback_key_types: list[str] | None = None


class Page(Struct, frozen=True):
    """A response of `/messages` or `/relations`."""

    chunk: list[Event] = []
    end: str = ""
    next_batch: str = ""
    """What `/relations` gives in place of `end`."""


class Reference(Struct, frozen=True):
    """Names an event."""

    event_id: str = ""


class Relation(Struct, frozen=True):
    """How an event bears on another: as a reply, in a thread, as an edit or as a reaction."""

    rel_type: str | None = None
    event_id: str = ""
    key: str = ""
    in_reply_to: Reference | None = field(default=None, name="m.in_reply_to")
    is_falling_back: bool = False


class Mentions(Struct, frozen=True):
    """Whom a message is meant to notify."""

    user_ids: list[str] = []


class FileInfo(Struct, frozen=True):
    """What the sender's client says of a file. `duration` is in milliseconds."""

    mimetype: str | None = None
    size: float | None = None
    duration: float | None = None


class Content(Struct, frozen=True):
    """The content of a message or a reaction."""

    msgtype: str = ""
    body: str = ""
    formatted_body: str | None = None
    filename: str | None = None
    url: str | None = None
    file: Json | None = None
    """Takes the place of `url` for an encrypted file, and holds its key."""
    info: FileInfo | None = None
    geo_uri: str = ""
    relation: Relation | None = field(default=None, name="m.relates_to")
    mentions: Mentions | None = field(default=None, name="m.mentions")
    new_content: Json | None = field(default=None, name="m.new_content")
    buttons: dict[str, str] | None = field(default=None, name="sixgate.buttons")
    """Every message of a Sixgate bot has it: the command that each reaction stands for."""

"""The kinds of thing that a Telegram message can hold, under the Bot API's names."""

from msgspec import Struct


class Mentioned(Struct):
    """A person who is mentioned without an @name."""

    id: int


class Entity(Struct):
    """A marked-up piece of text, measured in UTF-16 units."""

    type: str = ""
    offset: int = 0
    length: int = 0
    url: str = ""
    user: Mentioned | None = None


class Upload(Struct):
    """A file of any kind."""

    file_id: str = ""
    file_name: str = ""
    mime_type: str = ""
    file_size: int = 0
    duration: float = 0


class LivePhoto(Struct):
    """A short video, of which only the still is read."""

    photo: list[Upload] = []


class Location(Struct, frozen=True):
    """A point on the map."""

    latitude: float = 0
    longitude: float = 0
    live_period: int = 0


class Venue(Struct):
    """A named place."""

    location: Location = Location()
    title: str = ""
    address: str = ""


class Contact(Struct):
    """An entry from a phone book."""

    phone_number: str = ""
    first_name: str = ""
    last_name: str = ""
    vcard: str = ""


class PollOption(Struct):
    """One answer in a poll."""

    text: str = ""
    voter_count: int = 0


class Poll(Struct):
    """A poll or a quiz."""

    question: str = ""
    type: str = ""
    options: list[PollOption] = []
    correct_option_ids: list[int] = []
    description: str = ""
    description_entities: list[Entity] = []
    explanation: str = ""
    explanation_entities: list[Entity] = []


class Task(Struct):
    """One line of a checklist. Its date is 0 until it is done."""

    text: str = ""
    text_entities: list[Entity] = []
    completion_date: int = 0


class Checklist(Struct):
    """A list of tasks."""

    title: str = ""
    tasks: list[Task] = []


class Dice(Struct):
    """An animated emoji with a random result."""

    emoji: str = ""
    value: int = 0


class Sticker(Struct):
    """A picture that stands for an emoji."""

    emoji: str = ""


class Game(Struct):
    """Another bot's game."""

    title: str = ""
    description: str = ""


class Invoice(Struct):
    """Another bot's request for payment."""

    title: str = ""
    description: str = ""
    currency: str = ""
    total_amount: int = 0


class Giveaway(Struct):
    """A channel's prize draw, or its result."""

    winner_count: int = 0
    prize_description: str = ""


class LinkPreview(Struct):
    """It can show an address that the text does not hold."""

    url: str = ""
    is_disabled: bool = False


class KeyboardButton(Struct):
    """A button under a message."""

    text: str = ""
    url: str = ""


class Keyboard(Struct):
    """The rows of buttons under a message."""

    inline_keyboard: list[list[KeyboardButton]] = []


class Contents(Struct, kw_only=True):
    """All that people can send. A message with none of it is Telegram's own, such as the news that someone joined."""

    text: str = ""
    entities: list[Entity] = []
    caption: str = ""
    caption_entities: list[Entity] = []
    rich_message: object = None
    link_preview_options: LinkPreview | None = None
    reply_markup: Keyboard | None = None

    photo: list[Upload] = []
    live_photo: LivePhoto | None = None
    document: Upload | None = None
    voice: Upload | None = None
    audio: Upload | None = None

    checklist: Checklist | None = None
    contact: Contact | None = None
    dice: Dice | None = None
    game: Game | None = None
    giveaway: Giveaway | None = None
    giveaway_winners: Giveaway | None = None
    invoice: Invoice | None = None
    location: Location | None = None
    poll: Poll | None = None
    sticker: Sticker | None = None
    venue: Venue | None = None

    animation: object = None
    paid_media: object = None
    story: object = None
    video: object = None
    video_note: object = None
    widget: object = None

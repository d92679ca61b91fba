"""What a Telegram message holds, as words for a model and as files."""

from collections.abc import Iterator, Sequence
lazy from mimetypes import guess_file_type

from sixgate.channels.telegram.kinds import Checklist, Contents, Entity, Location, Poll, Upload
from sixgate.gateway import Attachment, Provenance
lazy from sixgate.channels.telegram import rich_messages

_PHOTO_BYTES = 2**20
_UNREADABLE = ("animation", "paid_media", "story", "video", "video_note", "widget")


def words(contents: Contents) -> str:
    """The text or caption with its links' addresses, and a description of whatever else can be put in words."""
    text = spelled_out(contents.text or contents.caption, contents.entities or contents.caption_entities)
    lines = [*_descriptions(contents), text]
    preview = contents.link_preview_options
    if preview and preview.url and not preview.is_disabled and preview.url.partition("://")[2].rstrip("/") not in text:
        lines.append(f"[Link preview: {preview.url}]")
    for row in contents.reply_markup.inline_keyboard if contents.reply_markup else ():
        lines += (f"[Button: {button.text} ({button.url})]" for button in row if button.url)
    return "\n".join(filter(None, lines))


def spelled_out(text: str, entities: Sequence[Entity]) -> str:
    """Write out the styles that change the meaning: a link's address, and what is struck through."""
    insertions = []
    for entity in entities:
        end = entity.offset + entity.length
        if entity.url:
            insertions.append((end, f" ({entity.url})"))
        elif entity.type == "strikethrough":
            insertions += [(entity.offset, "~~"), (end, "~~")]
    if not insertions:
        return text
    pieces, done = [], 0
    for place, inserted in sorted(insertions):
        pieces += [between(text, done, place), inserted]
        done = place
    return "".join(pieces) + between(text, done, 2 * len(text))


def between(text: str, start: int, end: int) -> str:
    """A slice in UTF-16 units, by which Telegram counts."""
    return text.encode("utf-16-le", "surrogatepass")[2 * start : 2 * end].decode("utf-16-le", "replace")


def unreadable(contents: Contents) -> str:
    """The kind of thing in it that a model cannot be given, if any."""
    if contents.rich_message:
        return rich_messages.embedded_file(contents.rich_message)
    if contents.live_photo and not (contents.photo or contents.live_photo.photo):
        return "live photo"
    return next((kind.replace("_", " ") for kind in _UNREADABLE if getattr(contents, kind) is not None), "")


def attachments(contents: Contents, provenance: Provenance = "trusted") -> tuple[Attachment, ...]:
    """Its photo, document or recording."""
    if contents.animation is not None:  # it is repeated as a document
        return ()
    # A photo comes in several sizes, smallest first.
    sizes = contents.photo or (contents.live_photo.photo if contents.live_photo else [])
    small_enough = sizes[:1] + [size for size in sizes if size.file_size <= _PHOTO_BYTES]
    uploads: list[tuple[Upload | None, str]] = [
        (small_enough[-1] if sizes else None, "image/jpeg"),
        (contents.document, "application/octet-stream"),
        (contents.voice, "audio/ogg"),
        (contents.audio, "audio/mpeg"),
    ]
    return tuple(
        Attachment(file.file_id, _media_type(file) or usual, file.file_name, file.file_size, file.duration, provenance)
        for file, usual in uploads
        if file
    )


def _media_type(file: Upload) -> str | None:
    """Telegram passes on the type that the sender's app gave, which may be none."""
    if file.mime_type or not file.file_name:
        return file.mime_type
    return guess_file_type(file.file_name)[0]


def _descriptions(contents: Contents) -> Iterator[str]:
    if venue := contents.venue:  # it is repeated as a location
        yield f"[Place: {venue.title}, {venue.address}; {_coordinates(venue.location)}]"
    elif location := contents.location:
        yield f"[{'Live location, as first sent' if location.live_period else 'Location'}: {_coordinates(location)}]"
    if contact := contents.contact:
        name = f"{contact.first_name} {contact.last_name}".strip()
        yield f"[Contact: {name}, {contact.phone_number}]"
        yield contact.vcard
    if contents.poll:
        yield from _poll(contents.poll)
    if contents.checklist:
        yield from _checklist(contents.checklist)
    if dice := contents.dice:
        yield f"[Dice: {dice.emoji} came up {dice.value}]"
    if sticker := contents.sticker:
        yield f"[Sticker: {sticker.emoji}]" if sticker.emoji else "[Sticker]"
    if game := contents.game:
        yield f"[Game: {game.title}]\n{game.description}"
    if invoice := contents.invoice:
        yield f"[Invoice: {invoice.title}; {invoice.total_amount} in the smallest unit of {invoice.currency}]"
        yield invoice.description
    if giveaway := contents.giveaway or contents.giveaway_winners:
        yield f"[Giveaway with {giveaway.winner_count} winners]"
        yield giveaway.prize_description
    if contents.rich_message:
        yield rich_messages.text_of(contents.rich_message)


def _coordinates(location: Location) -> str:
    return f"latitude {location.latitude}, longitude {location.longitude}"


def _poll(poll: Poll) -> Iterator[str]:
    yield f"[{'Quiz' if poll.type == 'quiz' else 'Poll'}: {poll.question}]"
    yield spelled_out(poll.description, poll.description_entities)
    for number, option in enumerate(poll.options):
        correct = ", correct" if number in poll.correct_option_ids else ""
        yield f"- {option.text} (votes: {option.voter_count}{correct})"
    yield spelled_out(poll.explanation, poll.explanation_entities)


def _checklist(checklist: Checklist) -> Iterator[str]:
    yield f"[Checklist: {checklist.title}]"
    for task in checklist.tasks:
        yield f"- [{'x' if task.completion_date else ' '}] {spelled_out(task.text, task.text_entities)}"

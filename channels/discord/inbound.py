"""Discord's messages as chat events, the same from the gateway and from history."""

import mimetypes
import re
from contextlib import suppress

from sixgate.channels.discord.api import Refusal
from sixgate.channels.discord.directory import Directory
from sixgate.channels.discord.objects import Attached, Contents, Message, Place, seconds_of
from sixgate.channels.kit import ChatMessage
from sixgate.gateway import Attachment, HttpError, Provenance

_PERSON = re.compile(r"<@!?(\d+)>")
_CUSTOM_EMOJI = re.compile(r"<a?(:\w+:)\d+>")


def mention_of(user: str) -> re.Pattern[str]:
    """Finds the markup that mentions this user."""
    return re.compile(rf"<@!?{user}>[\s,:]*")


def people_in(text: str) -> tuple[tuple[str, str], ...]:
    """Each mention in a text, with the id of its person."""
    return tuple((found[0], found[1]) for found in _PERSON.finditer(text))


def whole_text(contents: Contents) -> str:
    """The words of somebody else's message, with those of an app's cards. Link previews are left out."""
    lines: list[str | None] = [_readable(contents.content, contents)]
    for embed in contents.embeds:
        if embed.type == "rich":
            lines += [embed.title, embed.description, *(f"{field.name}: {field.value}" for field in embed.fields)]
    return "\n".join(filter(None, lines))


def files_in(message: Message) -> tuple[Attached, ...]:
    """A message's own files, or those that it forwards."""
    return (message.forwarded or message).attachments


def attachments(message: Message, provenance: Provenance) -> tuple[Attachment, ...]:
    """A file's address expires, so the reference names its message, from which a fresh one can be had."""
    return tuple(
        Attachment(
            f"{message.channel_id}/{message.id}/{file.id}",
            _media_type(file),
            name=file.filename,
            size=file.size,
            seconds=file.duration_secs or 0,
            provenance=provenance,
        )
        for file in files_in(message)
    )


class MessageReader:
    """Reads messages for one bot."""

    def __init__(self, bot: str, directory: Directory) -> None:
        self._bot = bot
        self._directory = directory

    async def read(self, message: Message, place: Place, *, may_go_on: bool = True) -> ChatMessage:
        """With `may_go_on`, whoever has written to the bot in a thread needs no further mention there."""
        forwarded, replied = message.forwarded, message.referenced_message
        if forwarded:
            replied = None
        text = whole_text(forwarded) if forwarded else await self._own_text(message)
        files = attachments(message, "outside" if forwarded else "trusted")
        answered = replied.id if replied and replied.author.id == self._bot else ""
        if replied:
            files += attachments(replied, "tainted" if answered else "outside")
        unreadable = "poll" if message.poll else "sticker" if (forwarded or message).sticker_items else ""
        # Without the Message Content intent, a message that does not mention the bot comes empty.
        is_empty = not (text or files or unreadable)
        to_another = bool(replied and not answered) or any(each.id != self._bot for each in message.mentions)
        goes_on = place.is_thread and not (to_another or is_empty)
        return ChatMessage(
            id=message.id,
            chat=place.chat,
            thread=place.thread,
            private=place.is_direct,
            sender=message.author.id,
            sender_name=message.author.name,  # a nickname in a server can be set by others
            username=message.author.username,
            chat_name="" if place.is_thread else place.name or "",
            text=text,
            sent_at=seconds_of(message.id),
            attachments=files,
            unreadable="message" if is_empty else unreadable,
            calls_bot=bool(answered) or (goes_on and place.owner_id == self._bot),
            continues_thread=goes_on and may_go_on,
            reply_to=answered,
            replied_sender=replied.author.id if replied and not answered else "",
            quote=whole_text(replied.forwarded or replied) if replied else "",
            quote_authors=(replied.author.id,) if replied and not answered else (),
            mentions=tuple((f"@{each.username}", each.id) for each in message.mentions if each.id != self._bot),
            provenance="outside" if forwarded else "trusted",
            forwarded=bool(forwarded),
            forwarded_from="someone unnamed" if forwarded else "",  # Discord does not say who wrote it
            more_follows=bool(forwarded),  # a comment on a forward comes as a message of its own
        )

    async def _own_text(self, message: Message) -> str:
        text = _readable(message.content, message, but=self._bot)
        # A bot's role has the bot's name, and people pick one for the other.
        if message.mention_roles and (guild := await self._guild_of(message)):
            with suppress(Refusal, HttpError):
                for role in await self._directory.roles.get(guild):
                    if role.tags and role.tags.bot_id == self._bot:
                        text = text.replace(f"<@&{role.id}>", f"<@{self._bot}>")
        return text

    async def _guild_of(self, message: Message) -> str | None:
        return message.guild_id or (await self._directory.places.get(message.channel_id)).guild_id


def _readable(text: str, contents: Contents, but: str = "") -> str:
    """With names in the place of people's and emojis' markup."""
    if "<" not in text:
        return text
    names = {each.id: f"@{each.username}" for each in contents.mentions if each.id != but}
    return _CUSTOM_EMOJI.sub(r"\1", _PERSON.sub(lambda found: names.get(found[1], found[0]), text))


def _media_type(file: Attached) -> str:
    stated = (file.content_type or "").partition(";")[0]
    return stated or mimetypes.guess_file_type(file.filename)[0] or "application/octet-stream"

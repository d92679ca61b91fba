"""Which messages are meant for the bot, and to which session they belong."""

import re
from collections.abc import Callable, Container

from msgspec import structs

from sixgate.channels.kit.events import ButtonPress, ChatMessage, Reaction
from sixgate.channels.kit.settings import ChatSettings
from sixgate.gateway import Attachment, Cache, Incoming, SessionKey, notice

_SLASH_COMMAND = re.compile(r"/(?P<name>\w+)(?P<bot>@\w+)?(?!\S)", re.ASCII)
_WORD = re.compile(r"\w+(?!\S)")
_PIECE_SECONDS = 3
_MOST_CONTINUING = 1000
_NAME_CHARACTERS = 200


def forward_label(author: str) -> str:
    """The line that tells a model whose words follow."""
    name = " ".join(re.sub(r"[\[\]]", "", author).split())[:_NAME_CHARACTERS]
    return f"[Forwarded from {name or 'someone unnamed'}]"


def sent_by(author: str, files: tuple[Attachment, ...], sender: str) -> tuple[Attachment, ...]:
    """The files that came with `sender`'s message, with `author` named in those that are of another message."""
    if author == sender:
        return files
    return tuple(structs.replace(each, author=author) if each.provenance == "outside" else each for each in files)


class Addressing:
    """Turns a chat's messages into the gateway's. In a group, a mention, a reply or a command calls on the bot."""

    def __init__(
        self,
        channel: str,
        platform: str,
        settings: ChatSettings,
        mention: re.Pattern[str],
        *,
        prefix: str = "/",
        commands: Container[str] = (),
        without_markup: Callable[[str], str] = str,
    ) -> None:
        self._channel = channel
        self._platform = platform
        self._settings = settings
        self._mention = mention
        self._prefix = prefix
        self._commands = commands
        self._without_markup = without_markup
        self._continuing: Cache[tuple[str, str], ChatMessage] = Cache(_MOST_CONTINUING)
        """In groups, by chat and sender: the last piece of an album or paste. Only its first piece names the bot."""

    def person(self, id: str) -> str:
        """The gateway's name for one of the platform's people."""
        return f"{self._platform}:{id}"

    def session(self, event: ChatMessage | ButtonPress | Reaction, thread: str) -> SessionKey:
        """The conversation that an event belongs to."""
        sender = self.person(event.sender)
        return self._settings.session(self._channel, event.chat, thread, sender, private=event.private)

    def read(self, message: ChatMessage) -> Incoming | None:
        """Return None for a message that is neither meant for the bot nor kept by `listen`."""
        text, mentioned = self._without_mention(message)
        trusted = message.provenance == "trusted"
        if trusted and self._is_for_another_bot(text):
            return None
        command = self._as_command(text) if trusted else ""
        text = command or text
        addressed = message.private or self._for_the_bot(message, bool(command or mentioned or message.calls_bot))
        if not (addressed or (self._settings.listen and text)):
            return None
        names_people = trusted and text.startswith("/")
        # Whatever else the message holds is still answered.
        partly_read = bool(message.unreadable and (text or message.attachments))
        if partly_read and not command:
            text = f"{text}\n[Not shown to you: {message.unreadable}]".lstrip()
        if message.forwarded_from:
            text = f"{forward_label(message.forwarded_from)}\n{text}".rstrip()
        return Incoming(
            id=message.id,
            session=self.session(message, message.thread),
            sender=self.person(message.sender),
            sender_name=message.sender_name,
            chat_name=message.chat_name,
            username=message.username,
            text=text,
            sent_at=message.sent_at,
            private=message.private,
            attachments=self._attachments(message) if addressed else (),
            mentions=tuple((written, self.person(id)) for written, id in message.mentions) if names_people else (),
            replied_sender=self.person(message.replied_sender) if names_people and message.replied_sender else "",
            reply_to=message.reply_to,
            quote=message.quote,
            quote_authors=tuple(self.person(id) for id in message.quote_authors if id and id != message.sender),
            provenance=message.provenance,
            more_follows=message.more_follows and addressed,
            overheard=not addressed,
            problem=notice(t"I cannot read that {message.unreadable}. Please send text.")
            if message.unreadable and not partly_read
            else "",
            remark=notice(t"I cannot read that {message.unreadable}.") if partly_read else message.remark,
        )

    def _attachments(self, message: ChatMessage) -> tuple[Attachment, ...]:
        """The files of a message that is replied to stay its author's."""
        authors = set(message.quote_authors) - {""}
        if len(authors) != 1 or message.provenance != "trusted":
            return message.attachments
        return sent_by(self.person(authors.pop()), message.attachments, self.person(message.sender))

    def _without_mention(self, message: ChatMessage) -> tuple[str, bool]:
        """The text without the bot's name before it, and whether the name was anywhere in it."""
        text = message.text
        found = None if message.forwarded else self._mention.search(text)
        if found and found.start() == 0:
            text = text[found.end() :] or text
        return self._without_markup(text), found is not None

    def _is_for_another_bot(self, text: str) -> bool:
        command = _SLASH_COMMAND.match(text) if self._prefix == "/" else None
        return bool(command and command["bot"] and not self._mention.fullmatch(command["bot"]))

    def _as_command(self, text: str) -> str:
        """The text as the gateway spells a command, or "" if it is none."""
        if self._prefix == "/":
            command = _SLASH_COMMAND.match(text)
            return f"/{command['name']}{text[command.end() :]}" if command else ""
        # Other marks also start ordinary sentences and other bots' commands, so only a name that we know counts.
        for mark in (self._prefix, "/"):
            word = _WORD.match(text, len(mark)) if text.startswith(mark) else None
            if word and word[0].lower() in self._commands:
                return f"/{text[len(mark) :]}"
        return ""

    def _for_the_bot(self, message: ChatMessage, addressed: bool) -> bool:
        last = self._continuing.pop((message.chat, message.sender))
        if last and last.album == message.album and message.sent_at - last.sent_at <= _PIECE_SECONDS:
            addressed = True
        if addressed and message.more_follows:
            self._continuing.put((message.chat, message.sender), message)
        return addressed

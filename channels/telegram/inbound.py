"""Which messages are meant for the bot, and what they say."""

import re

from sixgate.channels.telegram.updates import Message, Update, User
from sixgate.gateway import Incoming, SessionKey

_COMMAND = re.compile(r"/(?P<name>\w+)(?:@(?P<bot>\w+))?(?!\S)", re.ASCII)
_OUR_ID = re.compile(r"-?[0-9]+:([0-9]+)")


def replied_message_id(incoming_id: str) -> int:
    """Telegram's number for a message; 0 if it has none, being ephemeral or made by a plugin."""
    found = _OUR_ID.fullmatch(incoming_id)
    return int(found[1]) if found else 0


class Reader:
    def __init__(self, channel: str, bot: User) -> None:
        self._channel, self._bot_id = channel, bot.id
        self._usernames = {name.lower() for name in (bot.username, *bot.active_usernames)}
        names = "|".join(map(re.escape, self._usernames))
        self._mention = re.compile(rf"(?<![\w/])@(?:{names})\b[\s,:]*", re.ASCII | re.IGNORECASE)

    def read(self, update: Update) -> Incoming | None:
        message = update.message
        # With `sender_chat` (an anonymous admin, a channel), `from` is a placeholder that they all share.
        if message is None or message.sender is None or message.sender.is_bot or message.sender_chat is not None:
            return None
        text = self._addressed_text(message)
        attachment = None if message.text else message.attachment()
        if text is None or not (text or attachment):
            return None
        chat = str(message.chat.id)
        # Reply chains in ordinary groups carry a thread id too.
        topic = str(message.message_thread_id) if message.is_topic_message else ""
        return Incoming(
            id=f"{chat}:{message.message_id or f'update-{update.update_id}'}",  # ephemeral messages are all number 0
            session=SessionKey(self._channel, chat, topic),
            sender=f"telegram:{message.sender.id}",
            sender_name=f"{message.sender.first_name} {message.sender.last_name}".strip(),
            text=text,
            sent_at=float(message.date),
            private=message.chat.type == "private",
            problem=_cannot_read(attachment) if attachment else "",
        )

    def _addressed_text(self, message: Message) -> str | None:
        """The text without the bot's name before it, or None if the message is for someone else."""
        text = message.text or message.caption
        if leading := self._mention.match(text):
            text = text[leading.end() :] or text
        if command := _COMMAND.match(text):
            if command["bot"] and command["bot"].lower() not in self._usernames:
                return None
            name = "help" if command["name"] == "start" else command["name"]  # the app sends /start to open a chat
            return f"/{name}{text[command.end() :]}"
        if message.chat.type == "private" or leading or self._mention.search(text) or self._replies_to_bot(message):
            return text
        return None

    def _replies_to_bot(self, message: Message) -> bool:
        earlier = message.reply_to_message
        if earlier is None or earlier.forum_topic_created is not None:  # a topic's messages "reply" to its creation
            return False
        return earlier.sender is not None and earlier.sender.id == self._bot_id


def _cannot_read(attachment: str) -> str:
    kind = "voice message" if attachment == "voice" else attachment.replace("_", " ")
    return f"I cannot read that {kind}. Please send your message as plain text."

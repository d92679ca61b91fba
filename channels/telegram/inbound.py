"""Telegram's updates as chat events."""

import re
from collections.abc import Callable

from sixgate.channels.kit import ButtonPress, ChatEvent, ChatMessage, Locale, MessageEdit, Reaction, forward_label
from sixgate.channels.telegram import contents
from sixgate.channels.telegram.updates import Chat, Message, Origin, RepliedTo, Update, User
from sixgate.gateway import Attachment, Provenance

_OUR_ID = re.compile(r"-?[0-9]+:([0-9]+)")
_LIKELY_CUT = 3000  # characters; apps cut a long paste at a line's end somewhat short of 4,096


def replied_message_id(incoming_id: str) -> int:
    """Telegram's number for a message; 0 if it has none, being ephemeral or made by a plugin."""
    found = _OUR_ID.fullmatch(incoming_id)
    return int(found[1]) if found else 0


def mention_of(bot: User) -> re.Pattern[str]:
    """Finds any of the bot's @names."""
    names = "|".join(re.escape(name) for name in (bot.username, *bot.active_usernames))
    return re.compile(rf"(?<![\w/])@(?:{names})\b[\s,:]*", re.ASCII | re.IGNORECASE)


class UpdateReader:
    """Reads updates for one bot. `known_as` gives the id by which the gateway knows a chat."""

    def __init__(self, bot_id: int, known_as: Callable[[int], str]) -> None:
        self._bot_id = bot_id
        self._known_as = known_as

    def events(self, update: Update) -> list[ChatEvent]:
        """What people did in this update."""
        if update.message:
            message = self.message(update.message, update.update_id)
            return [message] if message else []
        if update.edited_message:
            message = self.message(update.edited_message, update.update_id)
            return [MessageEdit(message=message, version=str(update.update_id))] if message else []
        if (press := update.callback_query) and press.message:
            chat = press.message.chat
            return [self._press(f"press-{press.id}", press.data, chat, _topic(press.message), press.sender)]
        if stop := update.stopped_message_generation:  # drafts exist only in private chats, which have their user's id
            user = User(stop.chat.id)
            return [self._press(f"stop-{update.update_id}", "/stop", stop.chat, stop.message_thread_id, user)]
        if (reaction := update.message_reaction) and reaction.user:
            return [
                Reaction(
                    chat=self._known_as(reaction.chat.id),
                    sender=str(reaction.user.id),
                    message=str(reaction.message_id),
                    emoji=added.emoji,
                    private=reaction.chat.type == "private",
                )
                for added in set(reaction.new_reaction) - set(reaction.old_reaction)
            ]
        return []

    def message(self, message: Message, update_id: int) -> ChatMessage | None:
        """Return None for what a bot, a linked channel or Telegram itself wrote."""
        sender, name = _author(message, message.chat)
        text = contents.words(message)
        unreadable = contents.unreadable(message)
        attachments = contents.attachments(message)
        if not (sender and (text or attachments or unreadable)):
            return None
        earlier = message.reply_to_message
        if earlier and earlier.forum_topic_created is not None:  # a topic's messages "reply" to its creation
            earlier = None
        replies_to_bot = bool(earlier and earlier.sender and earlier.sender.id == self._bot_id)
        quoted = earlier or message.external_reply
        provenance = self._provenance(message)
        return ChatMessage(
            id=f"{message.chat.id}:{message.message_id or f'update-{update_id}'}",  # ephemeral messages are all 0
            chat=self._known_as(message.chat.id),
            thread=str(_topic(message) or ""),
            private=message.chat.type == "private",
            sender=sender,
            sender_name=name,
            chat_name=message.chat.title,
            username=message.sender.username if message.sender and not message.sender_chat else "",
            locale=Locale(message.sender.language_code) if message.sender else None,
            text=text,
            sent_at=float(message.date),
            attachments=attachments + (self._files_of(quoted) if quoted else ()),
            unreadable=unreadable,
            calls_bot=replies_to_bot,
            reply_to=str(earlier.message_id) if earlier and replies_to_bot else "",
            replied_sender=_author(earlier, message.chat)[0] if earlier else "",
            quote=_quote(message, quoted),
            quote_authors=(_author(earlier, message.chat)[0],) if earlier and not replies_to_bot else (),
            mentions=_mentions(message) if message.entities else (),
            provenance=provenance,
            forwarded=provenance != "trusted",
            forwarded_from=_forwarded_from(message),
            more_follows=bool(message.media_group_id) or len(message.text) > _LIKELY_CUT,
            album=message.media_group_id,
        )

    def _press(self, id: str, command: str, chat: Chat, topic: int, user: User) -> ButtonPress:
        return ButtonPress(
            id=id,
            chat=self._known_as(chat.id),
            thread=str(topic or ""),
            private=chat.type == "private",
            sender=str(user.id),
            locale=Locale(user.language_code),
            command=command,
        )

    def _provenance(self, message: Message) -> Provenance:
        if self._is_bots(message.forward_origin):
            return "tainted"  # nothing says what the model had read when it wrote this
        # A place's name and address come from a directory.
        return "outside" if message.forward_origin or message.via_bot or message.venue else "trusted"

    def _files_of(self, earlier: RepliedTo) -> tuple[Attachment, ...]:
        sent_by_bot = earlier.sender and earlier.sender.id == self._bot_id
        is_bots = sent_by_bot or self._is_bots(earlier.origin or earlier.forward_origin)
        return contents.attachments(earlier, "tainted" if is_bots else "outside")

    def _is_bots(self, origin: Origin | None) -> bool:
        return bool(origin and origin.sender_user and origin.sender_user.id == self._bot_id)


def _author(message: Message | RepliedTo, chat: Chat) -> tuple[str, str]:
    """With `sender_chat`, `from` is a placeholder. Anonymous admins write as the group, and share its id."""
    if message.sender_chat is not None:
        return (str(chat.id), "an admin") if message.sender_chat.id == chat.id else ("", "")
    if (user := message.sender) is None or user.is_bot:
        return "", ""
    return str(user.id), f"{user.first_name} {user.last_name}".strip()


def _mentions(message: Message) -> tuple[tuple[str, str], ...]:
    return tuple(
        (contents.between(message.text, entity.offset, entity.offset + entity.length), str(entity.user.id))
        for entity in message.entities
        if entity.user
    )


def _topic(message: Message) -> int:
    """Reply chains in ordinary groups carry a thread id too."""
    return message.message_thread_id if message.is_topic_message else 0


def _quote(message: Message, earlier: RepliedTo | None) -> str:
    if message.quote:
        return message.quote.text
    if earlier is None:
        return "" if message.reply_to_story is None else "[Not shown to you: story]"
    origin = earlier.origin or earlier.forward_origin
    unreadable = contents.unreadable(earlier)
    lines = (
        forward_label(_name(origin)) if origin else "",
        contents.words(earlier),
        unreadable and f"[Not shown to you: {unreadable}]",
    )
    return "\n".join(filter(None, lines))


def _forwarded_from(message: Message) -> str:
    if message.forward_origin:
        return _name(message.forward_origin)
    return f"the bot @{message.via_bot.username}" if message.via_bot else ""


def _name(origin: Origin) -> str:
    if user := origin.sender_user:
        name = f"{user.first_name} {user.last_name}".strip()
    elif chat := origin.chat or origin.sender_chat:
        name = ", ".join(filter(None, (chat.title, origin.author_signature)))
    else:
        name = origin.sender_user_name
    return name or "someone unnamed"

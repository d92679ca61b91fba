"""A room's events as chat events."""

import re

from msgspec import structs

from sixgate.channels.kit import ButtonPress, ChatEvent, ChatMessage, MessageEdit, Reaction
from sixgate.channels.matrix import contents
from sixgate.channels.matrix.history import History
from sixgate.channels.matrix.outbound import BUTTON_EMOJI
from sixgate.channels.matrix.rooms import Room
from sixgate.channels.matrix.wire import Content, Event, Relation
from sixgate.gateway import Provenance

_NO_RELATION = Relation()


def mention_of(bot: str, name: str) -> re.Pattern[str]:
    """Finds the bot's id, bare or as a Markdown link, or its name where that opens a message as in `name: hello`."""
    id = re.escape(bot)
    link = rf"\[[^\[\]]{{1,300}}\]\(https://matrix\.to/#/{id}\)"
    return re.compile(rf"(?:{link}|(?<![\w/]){id}(?![\w-]|\.\w)|^{re.escape(name or bot)}:)[\s,:]*", re.IGNORECASE)


class EventReader:
    """Reads decrypted events for one bot."""

    def __init__(self, bot: str, history: History) -> None:
        self._bot = bot
        self._history = history

    async def read(self, room: Room, chat: str, event: Event) -> ChatEvent | None:
        """What a person did, or None for a bot's message and for events of other kinds."""
        content = event.read(Content)
        if content is None:
            return await self._malformed(room, chat, event)
        is_bots = content.msgtype == "m.notice" or content.buttons is not None
        if is_bots and not contents.has_forward_mark(event):
            return None
        relation = content.relation or _NO_RELATION
        if event.type == "m.reaction":
            return await self._reaction(room, chat, event, relation)
        if relation.rel_type == "m.replace":
            return await self._edit(room, chat, event, content, relation)
        return await self._message(room, chat, event, content)

    async def _malformed(self, room: Room, chat: str, event: Event) -> ChatMessage | None:
        """Whatever else a client got wrong, its text can be read."""
        if event.text("msgtype") == "m.notice":
            return None
        return await self._message(room, chat, event, Content(body=event.text("body")))

    async def _message(self, room: Room, chat: str, event: Event, content: Content) -> ChatMessage | None:
        unreadable = contents.unreadable(event.type, content)
        if not (event.type == "m.room.message" or unreadable) or content.msgtype.startswith("m.key."):
            return None
        text = contents.words(content)
        forwarded_from = contents.forwarded_from(event, content)
        provenance: Provenance = "outside" if forwarded_from else "trusted"
        attachments = contents.attachments(room.id, event.event_id, content, provenance)
        if not (text or attachments or unreadable):
            return None
        relation = content.relation or _NO_RELATION
        thread = _thread(relation)
        named = set(content.mentions.user_ids if content.mentions else ())
        mentioned = self._bot in named and not forwarded_from
        pills = contents.pills(content)
        # In a thread, people go on talking to the bot until they name somebody else.
        goes_on = bool(thread) and named.union(person for _, person in pills) <= {self._bot}
        message = ChatMessage(
            id=event.event_id,
            chat=chat,
            thread=thread,
            private=chat.startswith("@"),
            sender=event.sender,
            sender_name=room.names.get(event.sender) or event.sender,
            chat_name="" if chat.startswith("@") else room.title,
            text=self._without_pill(room, text) if mentioned else text,
            sent_at=event.origin_server_ts / 1000,
            attachments=attachments,
            unreadable=unreadable,
            calls_bot=mentioned,
            continues_thread=goes_on,
            mentions=pills,
            provenance=provenance,
            forwarded=bool(forwarded_from),
            forwarded_from=forwarded_from,
        )
        replied = relation.in_reply_to.event_id if relation.in_reply_to else ""
        # Each message of a thread "replies" to the one before, but only the first is truly about that one.
        if replied and not (thread and relation.is_falling_back):
            return await self._as_reply(room, message, replied)
        if replied and replied == thread:
            message = await self._as_reply(room, message, replied)
        if not thread or message.private:
            return message
        return structs.replace(message, calls_bot=mentioned or (goes_on and await self._began(room, thread)))

    async def _began(self, room: Room, thread: str) -> bool:
        """Whether a thread's first message is the bot's."""
        root = await self._history.event(room, thread)
        return root is not None and root.sender == self._bot

    def _without_pill(self, room: Room, text: str) -> str:
        """In the plain body, a mention is only the name that the bot has in this room."""
        name = room.names.get(self._bot)
        pill = re.match(rf"@?{re.escape(name)}[\s,:]+(?=\S)", text) if name and not text.startswith(self._bot) else None
        return text[pill.end() :] if pill else text

    async def _as_reply(self, room: Room, message: ChatMessage, replied: str) -> ChatMessage:
        earlier = await self._history.event(room, replied)
        content = await self._history.latest_content(room, earlier) if earlier else None
        if earlier is None or content is None:
            return structs.replace(message, quote="[Not shown to you: an earlier message]")
        is_bots = earlier.sender == self._bot
        files = contents.attachments(room.id, replied, content, "tainted" if is_bots else "outside")
        unreadable = contents.unreadable(earlier.type, content)
        lines = (contents.words(content), unreadable and f"[Not shown to you: {unreadable}]")
        return structs.replace(
            message,
            calls_bot=message.calls_bot or is_bots,
            reply_to=replied if is_bots else "",
            replied_sender="" if is_bots else earlier.sender,
            quote="\n".join(filter(None, lines)),
            quote_authors=() if is_bots else (earlier.sender,),
            attachments=message.attachments + files,
        )

    async def _edit(self, room: Room, chat: str, edit: Event, content: Content, relation: Relation) -> ChatEvent | None:
        original = await self._history.event(room, relation.event_id)
        if original is None or original.sender != edit.sender or not content.new_content:
            return None  # servers pass on anybody's edit of anybody's message
        reworded = content.new_content | {"m.relates_to": original.content.get("m.relates_to")}
        new_content = Event(content=reworded).read(Content)
        message = await self._message(room, chat, original, new_content) if new_content else None
        return MessageEdit(message=message, version=edit.event_id) if message else None

    async def _reaction(self, room: Room, chat: str, event: Event, relation: Relation) -> ChatEvent | None:
        private = chat.startswith("@")
        emoji = relation.key[:1]  # clients differ in the variation selectors that they add
        if emoji not in BUTTON_EMOJI:
            return Reaction(chat=chat, sender=event.sender, message=relation.event_id, emoji=emoji, private=private)
        question = await self._history.event(room, relation.event_id)
        if question is None or question.sender != self._bot:
            return None
        content = await self._history.latest_content(room, question)
        command = content.buttons.get(emoji) if content and content.buttons else None
        if command is None:
            return None
        first = question.read(Content)
        thread = _thread(first.relation) if first and first.relation else ""
        return ButtonPress(
            id=event.event_id, chat=chat, thread=thread, sender=event.sender, command=command, private=private
        )


def _thread(relation: Relation) -> str:
    return relation.event_id if relation.rel_type == "m.thread" else ""

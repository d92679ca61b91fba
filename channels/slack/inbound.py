"""Slack's payloads as chat events, the same for Socket Mode, the Events API and history."""

import re
from collections.abc import Awaitable, Callable, Sequence

from msgspec import structs

from sixgate.channels.kit import Bot, ButtonPress, ChatEvent, ChatMessage, Intake, MessageEdit, Reaction
from sixgate.channels.slack import contents
from sixgate.channels.slack.contents import plain
from sixgate.channels.slack.events import Event, Payload, Tally, is_private

_FROM_PEOPLE = ("", "file_share", "thread_broadcast", "me_message")
_EMOJI = {"+1": "👍", "thumbsup": "👍", "-1": "👎", "thumbsdown": "👎"}
_PERSON = re.compile(r"<@(\w+)(?:\|[^<>]*)?>")


def mention_of(user: str) -> re.Pattern[str]:
    """Finds the markup that mentions this user."""
    return re.compile(rf"<@{re.escape(user)}(?:\|[^<>]*)?>[\s,:]*")


class Receiver:
    """Hands payloads to the intake."""

    def __init__(
        self,
        intake: Intake,
        bot: Bot,
        user: str,
        now: Callable[[], float],
        is_own_thread: Callable[[str, str], Awaitable[bool]],
    ) -> None:
        self.alive = intake.alive
        self.bot = user
        self._intake = intake
        self._mention = bot.mention
        self._now = now
        self._is_own_thread = is_own_thread

    async def take(self, batch: Sequence[tuple[Payload, Event | None]]) -> None:
        """Return once the batch may be acknowledged."""
        events: list[ChatEvent] = []
        for payload, event in batch:
            if event is None:
                events += _presses(payload)
            elif event.type == "reaction_added" and event.item_user == self.bot:
                events.append(_reaction(event.item.channel, event.item.ts, event.reaction, event.user))
            elif event.type == "agent_session_stopped":
                events.append(_press(f"stop-{event.event_ts}", "/stop", event.channel, event.thread_ts, event.user))
            elif event.subtype == "message_changed" and event.message:
                edited = structs.replace(event.message, channel=event.channel)
                if self.is_from_person(edited):
                    events.append(MessageEdit(message=await self._message(edited), version=event.ts))
            elif self.is_from_person(event):
                events.append(await self._message(event))
        await self._intake.take(events)

    async def take_missed(self, said: Sequence[Event], was_missed: Callable[[Event], bool]) -> None:
        """Take messages from one conversation's history, one by one, since each bears on whom the next is for."""
        callers = set()  # the store may know of a later mention, which does not make earlier chatter a question
        for event in said:
            if was_missed(event) and self.is_from_person(event):
                await self._intake.take([await self._message(event, may_go_on=event.user in callers)])
            if self._mention.search(event.text):
                callers.add(event.user)

    async def take_edit(self, message: Event) -> None:
        """Take the present wording of a message from the history, if it has been edited."""
        if message.edited:
            await self._intake.take([MessageEdit(message=await self._message(message), version=message.edited.ts)])

    async def take_reactions(self, reply: Event, tallies: Sequence[Tally]) -> None:
        """Take the reactions that stand on a reply. A vote that has been counted does not count again."""
        await self._intake.take(
            [_reaction(reply.channel, reply.ts, tally.name, user) for tally in tallies for user in tally.users]
        )

    def is_from_person(self, event: Event) -> bool:
        """Whether this is a new message, and no bot's."""
        is_message = event.type in ("message", "app_mention") and event.subtype in _FROM_PEOPLE
        return is_message and not event.bot_id and event.user not in ("", self.bot, "USLACKBOT")

    def thread_of(self, event: Event) -> str:
        """In a channel, a message outside any thread begins one."""
        return event.thread_ts or ("" if is_private(event.channel) else event.ts)

    async def _message(self, event: Event, *, may_go_on: bool = True) -> ChatMessage:
        shared = [each for each in event.attachments if each.is_message]
        # In a thread, whoever has written to the bot goes on doing so, until they name somebody else.
        goes_on = bool(event.thread_ts) and "<@" not in event.text
        # Every reply in a thread is to the thread's first message.
        starter = event.parent_user_id
        if goes_on and not starter and await self._is_own_thread(event.channel, event.thread_ts):
            starter = self.bot
        return ChatMessage(
            id=f"{event.channel}:{event.ts}",  # one mention comes as both `message` and `app_mention`
            chat=event.channel,
            thread=self.thread_of(event),
            private=is_private(event.channel),
            sender=event.user,
            text=contents.own_markup(event),
            sent_at=event.sent_at or self._now(),
            attachments=(*contents.attachments(event), *contents.shared_attachments(event, self.bot)),
            unreadable=contents.unreadable(event),
            calls_bot=goes_on and starter == self.bot,
            continues_thread=goes_on and may_go_on,
            reply_to=next((str(each.ts) for each in shared if each.author_id == self.bot and each.ts), ""),
            replied_sender="" if starter in (self.bot, event.user) else starter,
            quote=contents.quoted(event, self.bot),
            quote_authors=tuple(each.author_id for each in event.attachments if each.author_id),
            mentions=tuple(
                (plain(found[0]), found[1]) for found in _PERSON.finditer(event.text) if found[1] != self.bot
            ),
            provenance="outside" if any(each.is_share for each in shared) else "trusted",
        )


def _presses(payload: Payload) -> list[ButtonPress]:
    if payload.type != "block_actions" or not payload.channel.id:
        return []
    thread = payload.message.thread_ts if payload.message else ""
    return [
        _press(f"press-{action.action_ts}", action.value, payload.channel.id, thread, payload.user.id)
        for action in payload.actions
    ]


def _press(id: str, command: str, chat: str, thread: str, user: str) -> ButtonPress:
    return ButtonPress(
        id=f"{chat}:{id}", chat=chat, thread=thread, private=is_private(chat), sender=user, command=command
    )


def thumb_of(name: str) -> str:
    """The thumb that Slack's name for an emoji stands for, or "" for any other."""
    return _EMOJI.get(name.partition("::")[0], "")  # a skin tone follows the colons


def _reaction(chat: str, ts: str, name: str, user: str) -> Reaction:
    return Reaction(chat=chat, private=is_private(chat), sender=user, message=ts, emoji=thumb_of(name))

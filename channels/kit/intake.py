"""From a platform's events to the inbox, the same for polling, sockets and webhooks."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec import structs

from sixgate.channels.kit.addressing import Addressing
from sixgate.channels.kit.events import ButtonPress, ChatEvent, ChatMessage, Locale, MessageEdit, Reaction, rating_of
from sixgate.gateway import Inbox, Incoming


class Intake:
    """What `ChatChannel.receive` hands its events to."""

    def __init__(
        self,
        inbox: Inbox,
        addressing: Addressing,
        *,
        now: Callable[[], float],
        name_of: Callable[[str], Awaitable[str]],
        locale_of: Callable[[str], Awaitable[Locale]],
    ) -> None:
        self._inbox = inbox
        self._addressing = addressing
        self._now = now
        self._name_of = name_of
        self._locale_of = locale_of

    def alive(self) -> None:
        """Report real progress, such as a completed poll or an answered ping. The channel's health goes by it."""
        self._inbox.alive()

    async def take(self, events: Sequence[ChatEvent]) -> None:
        """Return once the events may be acknowledged. Repeats are dropped.

        While the store is away this raises `StoreError`, or waits if the channel's `redelivers` is false.
        """
        messages = []
        for event in events:
            if isinstance(event, ChatMessage):
                if message := await self._message(event):
                    messages.append(await self._with_locale(message, event))
            elif isinstance(event, MessageEdit):
                if message := await self._edit(event):
                    messages.append(await self._with_locale(message, event.message))
            elif isinstance(event, ButtonPress) and event.command.startswith("/"):
                messages.append(await self._with_locale(self._command(event), event))
        if messages:
            await self._inbox.accept(messages)
        for event in events:
            if isinstance(event, Reaction):
                await self._rate(event)

    async def _message(self, message: ChatMessage) -> Incoming | None:
        incoming = self._addressing.read(message)
        if message.continues_thread and (incoming is None or incoming.overheard):
            session = self._addressing.session(message, message.thread)
            if await self._inbox.has_addressed(session, self._addressing.person(message.sender)):
                incoming = self._addressing.read(structs.replace(message, calls_bot=True))
        if incoming and not (incoming.private or incoming.sender_name):
            return structs.replace(incoming, sender_name=await self._name_of(message.sender))
        return incoming

    async def _with_locale(self, incoming: Incoming, event: ChatMessage | ButtonPress) -> Incoming:
        if incoming.overheard:
            return incoming
        locale = event.locale or await self._locale_of(event.sender)
        if locale.name and not incoming.sender_name:
            incoming = structs.replace(incoming, sender_name=locale.name)
        if not (locale.language or locale.timezone):
            return incoming
        return structs.replace(incoming, language=_language_tag(locale.language), timezone=locale.timezone)

    async def _edit(self, edit: MessageEdit) -> Incoming | None:
        # The gateway knows whether the first wording was meant for the bot, even if this one no longer names it.
        incoming = await self._message(structs.replace(edit.message, calls_bot=True, more_follows=False))
        if incoming is None:
            return None
        return structs.replace(incoming, id=f"{incoming.id}:edit-{edit.version}", edits=incoming.id)

    def _command(self, press: ButtonPress) -> Incoming:
        return Incoming(
            id=press.id,
            session=self._addressing.session(press, press.thread),
            sender=self._addressing.person(press.sender),
            text=press.command,
            sent_at=self._now(),
            private=press.private,
        )

    async def _rate(self, reaction: Reaction) -> None:
        good = rating_of(reaction.emoji)
        if good is not None:
            session = self._addressing.session(reaction, "")
            sender = self._addressing.person(reaction.sender)
            await self._inbox.rate(session, sender, reaction.message, good=good, private=reaction.private)


def _language_tag(written: str) -> str:
    """The usual spelling of a tag, such as `pt-BR` or `zh-Hans`. Telegram writes them in lower case."""
    language, *subtags = written.replace("_", "-").split("-")
    return "-".join([language.lower(), *(each.upper() if len(each) == 2 else each.title() for each in subtags)])

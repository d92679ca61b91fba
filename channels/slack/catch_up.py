"""Fetching from Slack's history what was written, edited and rated while the bot was not listening."""

import logging
from collections.abc import Awaitable, Iterable, Sequence
from contextlib import suppress

import trio

from sixgate.channels.kit import Warnings, alert_if_too_old, catch_up_horizon
from sixgate.channels.slack.answered import answered_among
from sixgate.channels.slack.api import Refusal, WebApi
from sixgate.channels.slack.events import Event, Payload, is_private, seconds_of
from sixgate.channels.slack.gaps import Gap, Gaps
from sixgate.channels.slack.history import History
from sixgate.channels.slack.inbound import Receiver, thumb_of
from sixgate.channels.slack.settings import SlackSettings
from sixgate.gateway import Host, HttpError, NotConnected, SessionKey, StoreError
from sixgate.gateway.concurrency import Backoff

log = logging.getLogger(__name__)

# The history lists a thread under its first message, so one with new replies has to be looked for further back.
_THREAD_SECONDS = 30 * 86400
_HOLD_SECONDS = 2  # Slack wants an event acknowledged within three


class CatchUp:
    """Reads each gap's messages in the background, and a conversation's at once when somebody writes in it."""

    def __init__(self, name: str, settings: SlackSettings, host: Host, api: WebApi) -> None:
        self._name, self._host = name, host
        self._gaps, self._warnings = Gaps(host), Warnings(log)
        self._history = History(api, settings.pace, lambda: host.node.peers)
        self._urgent_history = History(api, settings.pace, lambda: host.node.peers, urgent=True)

    async def run(self, bot: str, receiver: Receiver, task_status: trio.TaskStatus[Listener]) -> None:
        """Hands back what a source of events is to call."""
        await self._gaps.load(bot)
        listener = Listener(self, self._gaps, receiver)
        task_status.started(listener)
        await listener.connected.wait()  # read any sooner, the history would lack what is written meanwhile
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._gaps.keep_time)
            while True:
                gap = await self._gaps.next()
                nursery.start_soon(alert_if_too_old, self._name, self._host, gap.since)
                await self._read_edits(receiver)
                await self._read_gap(gap, receiver)
                await self._gaps.close(gap)

    async def read_before(self, event: Event, gap: Gap, receiver: Receiver) -> None:
        """Take in what the conversation of a live message has missed. If that fails, it is read in its turn."""
        chat, thread = event.channel, event.thread_ts
        begins_thread = not (thread or is_private(chat))
        if begins_thread or chat in gap.chats_read or (chat, thread) in gap.threads_tried or not self._serves(chat):
            return
        gap.threads_tried.add((chat, thread))
        with suppress(Refusal, HttpError):
            if thread:
                said = await self._urgent_history.thread(chat, thread)
            else:
                said = await self._urgent_history.top_level(chat, gap.since)
            await self._offer(thread, [each for each in said if each.sent_at < event.sent_at], gap, receiver)

    async def diagnose(self) -> list[str]:
        problems = []
        for kind in self._chat_types():
            try:
                await self._history.check(kind)
            except Refusal as refusal:
                problems.append(_cannot_catch_up(refusal))
        return problems

    async def _read_edits(self, receiver: Receiver) -> None:
        """An edit counts only until its message is answered, so these come first and are not tried again."""
        with suppress(StoreError, NotConnected):  # `sixgate init` listens without a daemon
            for waiting in await self._host.post.unanswered(self._name):
                chat, _, ts = waiting.id.partition(":")
                if chat != waiting.session.chat or not seconds_of(ts):  # a schedule's turn answers no message
                    continue
                with suppress(Refusal, HttpError):
                    for message in await self._conversation(chat, waiting.session.thread, seconds_of(ts) - 1):
                        if message.ts == ts:
                            await receiver.take_edit(message)

    async def _read_gap(self, gap: Gap, receiver: Receiver) -> None:
        backoff = Backoff(first=5, cap=600)
        while self._gaps.open is gap and not await self._read_chats(gap, receiver):
            await backoff.wait()

    async def _read_chats(self, gap: Gap, receiver: Receiver) -> bool:
        """One round, in which a chat that fails holds up no other. Returns whether nothing is left to try again."""
        threads: dict[str, set[str]] = {}  # by chat, the most recently used first
        complete = True
        try:
            for session in await self._host.post.sessions_since(self._name, gap.since - _THREAD_SECONDS):
                threads.setdefault(session.chat, set()).add(session.thread)
        except StoreError:
            return False
        for kind in self._chat_types():
            try:
                for chat in await self._history.chats(kind):
                    threads.setdefault(chat, set())
            except (Refusal, HttpError) as error:
                complete &= self._give_up(error)
        for chat, known in threads.items():
            if chat not in gap.chats_read and self._serves(chat):
                if await self._attempt(self._read_chat(chat, known - {""}, gap, receiver)):
                    gap.chats_read.add(chat)
                else:
                    complete = False
        # The rest takes many calls and seldom finds anything.
        if gap.outlasts_retries:
            complete &= await self._search_chats(filter(self._serves, threads), gap, receiver)
            complete &= await self._read_ratings(gap, receiver)
        return complete

    async def _search_chats(self, chats: Iterable[str], gap: Gap, receiver: Receiver) -> bool:
        complete = True
        for chat in chats:
            if chat not in gap.chats_searched and self._gaps.open is gap:
                if await self._attempt(self._read_old_threads(chat, gap, receiver)):
                    gap.chats_searched.add(chat)
                else:
                    complete = False
        return complete

    async def _read_old_threads(self, chat: str, gap: Gap, receiver: Receiver) -> None:
        for thread in await self._history.revived_threads(chat, self._oldest_listed(gap), gap.since):
            await self._offer(thread, await self._thread(chat, thread), gap, receiver)

    async def _read_ratings(self, gap: Gap, receiver: Receiver) -> bool:
        """Slack does not say when a reaction was added, so every reply that can still be rated is looked at."""
        since = self._host.now() - self._host.post.rating_seconds
        try:
            sessions = await self._host.post.sessions_since(self._name, since)
        except StoreError:
            return False
        complete = True
        for session in sessions:
            place = (session.chat, session.thread)
            if place not in gap.ratings_read and self._gaps.open is gap:
                if await self._attempt(self._read_thumbs(session, since, receiver)):
                    gap.ratings_read.add(place)
                else:
                    complete = False
        return complete

    async def _read_thumbs(self, session: SessionKey, since: float, receiver: Receiver) -> None:
        for message in await self._conversation(session.chat, session.thread, since):
            if message.user == receiver.bot and any(thumb_of(tally.name) for tally in message.reactions):
                await receiver.take_reactions(message, await self._history.reactions(message))

    async def _attempt(self, step: Awaitable[None]) -> bool:
        """Whether the step is over, because it worked or because another try would be in vain."""
        try:
            await step
        except (Refusal, HttpError, StoreError) as error:
            return self._give_up(error)
        return True

    def _oldest_listed(self, gap: Gap) -> float:
        """The Unix time back to which the first reading of a chat goes."""
        return max(gap.since, catch_up_horizon(self._host)) - _THREAD_SECONDS

    async def _conversation(self, chat: str, thread: str, since: float) -> list[Event]:
        return await self._thread(chat, thread) if thread else await self._history.top_level(chat, since)

    async def _read_chat(self, chat: str, known_threads: set[str], gap: Gap, receiver: Receiver) -> None:
        oldest = self._oldest_listed(gap)
        top = await self._history.top_level(chat, oldest)
        threads = {thread for thread in known_threads if seconds_of(thread) <= oldest}
        threads |= {each.ts for each in top if seconds_of(each.latest_reply) >= gap.since}
        if is_private(chat):
            await self._offer("", top, gap, receiver)
            beginnings = {}
        else:
            beginnings = {each.ts: each for each in top if gap.holds(each) and not each.thread_ts}
        for thread in sorted(threads | beginnings.keys(), key=seconds_of):
            said = await self._thread(chat, thread) if thread in threads else [beginnings[thread]]
            await self._offer(thread, said, gap, receiver)

    async def _thread(self, chat: str, thread: str) -> list[Event]:
        try:
            return await self._history.thread(chat, thread)
        except Refusal as refusal:
            if refusal.error == "thread_not_found":  # it has been deleted
                return []
            raise

    async def _offer(self, thread: str, said: Sequence[Event], gap: Gap, receiver: Receiver) -> None:
        """Pass on what one conversation has missed."""
        said = [each for each in said if receiver.thread_of(each) == thread]
        # A store that was restored from a backup has forgotten some of the bot's answers, and Slack has not.
        answered = answered_among(said, receiver.bot)
        recent = Gap(max(gap.since, catch_up_horizon(self._host)), gap.until)
        await receiver.take_missed(said, lambda event: recent.holds(event) and event.ts not in answered)

    def _give_up(self, error: Exception) -> bool:
        """Log a failure, and say whether another try would be in vain."""
        if isinstance(error, Refusal) and error.permanent:
            if error.error not in ("channel_not_found", "not_in_channel"):  # the bot has left
                self._warnings.warn(f"{self._name}: {_cannot_catch_up(error)}")
            return True
        self._warnings.warn(f"{self._name}: catching up on missed messages failed, and will be tried again: {error}")
        return False

    def _chat_types(self) -> list[str]:
        in_channels = any(chat.startswith("slack:") for chat in self._host.people.permissions.roster.chats)
        return ["im", "public_channel", "private_channel", "mpim"] if in_channels else ["im"]

    def _serves(self, chat: str) -> bool:
        return is_private(chat) or self._host.people.permissions.serves(SessionKey(self._name, chat))


class Listener:
    """What Socket Mode and the Events API hand their events to."""

    def __init__(self, catch_up: CatchUp, gaps: Gaps, receiver: Receiver) -> None:
        self.connected = trio.Event()
        self._catch_up, self._gaps, self._receiver = catch_up, gaps, receiver

    def alive(self) -> None:
        self._receiver.alive()
        if not self.connected.is_set():
            self._gaps.listening()
            self.connected.set()

    async def take(self, batch: Sequence[tuple[Payload, Event | None]]) -> None:
        """Return once the batch may be acknowledged."""
        if gap := self._gaps.open:
            with trio.move_on_after(_HOLD_SECONDS):
                for _, event in batch:
                    if event and self._receiver.is_from_person(event):
                        await self._catch_up.read_before(event, gap, self._receiver)
        await self._receiver.take(batch)


def _cannot_catch_up(refusal: Refusal) -> str:
    return f"messages that are written while the daemon is down may be missed: {refusal}"

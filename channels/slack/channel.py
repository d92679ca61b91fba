"""The Slack channel."""

import json
import math
from collections import deque
from functools import partial

import trio

from sixgate.channels.kit import Bot, ChatChannel, Intake, Locale, Part, PlatformError, RichText, Upload, sent_by
from sixgate.channels.slack import contents, outbound
from sixgate.channels.slack.api import Answer, Page, Refusal, WebApi
from sixgate.channels.slack.catch_up import CatchUp, Listener
from sixgate.channels.slack.directory import Directory
from sixgate.channels.slack.events import Event, Named, is_private
from sixgate.channels.slack.events_api import read_post
from sixgate.channels.slack.inbound import Receiver, mention_of
from sixgate.channels.slack.settings import SlackSettings
from sixgate.channels.slack.socket_mode import OPEN_SOCKET, PING_SECONDS, SocketMode
from sixgate.channels.slack.status import ThreadStatus
from sixgate.gateway import Attachment, Host, IdKind, Incoming, Preview, Refused, SessionKey

_FILE_LOOKUPS_A_MINUTE = 20  # of the 50 calls that Slack allows for reading threads
_IDS: dict[IdKind, tuple[str, str]] = {
    "person": ("[UW][A-Z0-9]+", "a Slack member's id is in capitals and starts with U or W, such as U0123ABCD"),
    "group": ("[CG][A-Z0-9]+", "a Slack channel's id is in capitals and starts with C or G, such as C0123ABCD"),
    "chat": ("[CDG][A-Z0-9]+", "a Slack chat's id is in capitals and starts with C, D or G, such as C0123ABCD"),
}


class _Identity(Answer):
    team_id: str = ""
    user_id: str = ""


class _Chat(Answer):
    channel: Named = Named()


class _Replies(Page):
    messages: list[Event] = []


class _Posted(Answer):
    ts: str = ""


class _Slot(Answer):
    upload_url: str = ""
    file_id: str = ""


class SlackChannel(ChatChannel):
    """One Slack app in one workspace."""

    platform = "slack"
    ids = _IDS
    greets = True
    max_file_bytes = 10**9
    _user: str  # the bot's, from `log_in` on

    def __init__(self, name: str, settings: SlackSettings, host: Host) -> None:
        super().__init__(name, settings, host, outbound.LIMITS)
        # Slack's own apps take a leading slash, and never send it on from a thread.
        self.command_prefix = settings.prefix
        # Separate connections, so that lookups and downloads never hold up a reply.
        self._asking = WebApi(host.http.pool(32), settings.api_base, settings.bot_token)
        self._sending = WebApi(host.http.pool(100), settings.api_base, settings.bot_token)
        self._directory = Directory(self._asking, settings.memberships)
        self._status = ThreadStatus(self._sending)
        self._catch_up = CatchUp(name, settings, host, self._asking)
        self._file_lookups = deque([-math.inf], maxlen=_FILE_LOOKUPS_A_MINUTE)  # their times
        self._socket = None
        if settings.app_token:
            self._socket = SocketMode(host.http.pool(), settings)
            self.stalled_after = 3 * PING_SECONDS
        else:
            self._webhook = self.add_webhook(partial(read_post, settings.signing_secret, host.now))

    async def log_in(self) -> Bot:
        identity = await self._asking.call("auth.test", _Identity, {})
        self._user = identity.user_id
        self._directory.team = identity.team_id
        return Bot(f"{identity.team_id}-{identity.user_id}", mention_of(identity.user_id))

    def token_advice(self, error: PlatformError) -> str:
        setting = "app_token" if isinstance(error, Refusal) and error.method == OPEN_SOCKET else "bot_token"
        return f"{error}, so it does not accept the token: set a new `channels.{self.name}.{setting}` and restart"

    async def receive(self, intake: Intake) -> None:
        receiver = Receiver(intake, self.bot, self._user, self.host.now, self._is_own_thread)
        async with trio.open_nursery() as nursery:
            listener: Listener = await nursery.start(self._catch_up.run, self.bot.id, receiver)
            if self._socket:
                await self._socket.run(listener)
            else:
                await self._webhook.serve(listener.take, listener.alive)

    async def _is_own_thread(self, chat: str, thread: str) -> bool:
        """Whether a plugin opened it. Slack does not always say who began a thread."""
        return bool(await self.host.post.label_of(SessionKey(self.name, chat), thread))

    def without_markup(self, text: str) -> str:
        return contents.plain(text).strip()

    async def name_of(self, person: str) -> str:
        return await self._directory.name_of(person)

    async def locale_of(self, person: str) -> Locale:
        return await self._directory.locale_of(person)

    def is_private(self, chat: str) -> bool:
        return is_private(chat)

    async def post(self, session: SessionKey, part: Part) -> str:
        return (await self._sending.call("chat.postMessage", _Posted, outbound.message(session, part))).ts

    async def edit(self, session: SessionKey, part: Part) -> None:
        await self._sending.call("chat.update", Answer, outbound.message(session, part))

    async def upload(self, session: SessionKey, upload: Upload) -> str:
        file = upload.file
        wanted = {"filename": file.name, "length": len(file.data)}
        slot = await self._sending.call("files.getUploadURLExternal", _Slot, wanted)
        await self._sending.upload(slot.upload_url, file.data)
        params = {"files": json.dumps([{"id": slot.file_id}]), "channel_id": session.chat} | outbound.thread(session)
        await self._sending.call("files.completeUploadExternal", Answer, params)
        return slot.file_id

    async def open_thread(self, chat: SessionKey, title: str) -> str:
        return await self._sender.send(chat, Part(RichText(title)))  # any message can begin a thread

    async def preview(self, preview: Preview) -> None:
        async with self._status.processing(preview.message.session):
            await super().preview(preview)
            await trio.sleep_forever()

    async def private_chat(self, sender: str) -> str:
        return (
            await self._asking.call("conversations.open", _Chat, {"users": sender.removeprefix("slack:")})
        ).channel.id

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        return await self._asking.download(attachment.ref, max_bytes)

    async def said_before(self, message: Incoming) -> str:
        session, ts = message.session, message.id.partition(":")[2]
        if session.thread in ("", ts):
            return ""
        params = {"channel": session.chat, "ts": session.thread, "latest": ts, "limit": 999}
        earlier: dict[str, Event] = {}  # every page repeats the thread's first message
        while True:
            page = await self._asking.call("conversations.replies", _Replies, params)
            earlier |= {each.ts: each for each in page.messages}
            if not page.response_metadata.next_cursor:
                break
            params["cursor"] = page.response_metadata.next_cursor
        lines = []
        for each in earlier.values():
            if each.ts < ts:
                author = f"slack:{each.user}" if each.user else "a bot"
                lines.append(f"{author}: {' '.join(contents.whole_text(each, self._user).split())}")
        return "\n".join(lines)

    async def files_before(self, message: Incoming) -> tuple[Attachment, ...]:
        session = message.session
        if message.id == f"{session.chat}:{session.thread}":
            return ()
        now = trio.current_time()
        if now - self._file_lookups[0] < 60:
            raise Refused("too many threads began in one minute")
        self._file_lookups.append(now)
        params = {"channel": session.chat, "ts": session.thread, "limit": 1}
        for first in (await self._asking.call("conversations.replies", _Replies, params)).messages[:1]:
            own = contents.attachments(first, "tainted" if first.user == self._user else "outside")
            files = (*own, *contents.shared_attachments(first, self._user))
            return sent_by(f"slack:{first.user}", files, message.sender) if first.user else files
        return ()

    async def is_outsider(self, sender: str) -> bool:
        return await self._directory.is_outsider(sender)

    async def groups_of(self, sender: str) -> list[str]:
        return await self._directory.groups_of(sender)

    async def diagnose(self) -> list[str]:
        try:
            await self._directory.is_outsider(self._user)
            await self._directory.groups_of(f"slack:{self._user}")
            if self._socket:
                await self._socket.address()
        except Refusal as refusal:
            return [f"{refusal}; compare the app and its tokens with `sixgate slack manifest`"]
        return await self._catch_up.diagnose()

"""The Telegram channel."""

import logging
import re
from contextlib import suppress
from functools import partial
from typing import Any

import trio
from msgspec import Struct, structs

from sixgate.channels.kit import Bot, ChatChannel, Intake, Part, PlatformError, RichText, Upload, keep_polling
from sixgate.channels.telegram import outbound, updates
from sixgate.channels.telegram.api import BotApi, Method, Refusal
from sixgate.channels.telegram.files import Files
from sixgate.channels.telegram.inbound import UpdateReader, mention_of, replied_message_id
from sixgate.channels.telegram.members import Members
from sixgate.channels.telegram.outages import Outages
from sixgate.channels.telegram.receiving import GET_UPDATES, HAS_WEBHOOK, Receiver, read_post
from sixgate.channels.telegram.settings import TelegramSettings
from sixgate.channels.telegram.supergroups import Supergroups
from sixgate.channels.telegram.updates import User
from sixgate.gateway import Attachment, Host, HttpError, IdKind, Preview, SessionKey, StoreError

log = logging.getLogger(__name__)

_TOPIC_CHARACTERS = 128
_PREVIEWS_AT_ONCE = 16


class _Sent(Struct):
    message_id: int


class _Topic(Struct):
    message_thread_id: int


class _WebhookInfo(Struct):
    url: str = ""
    last_error_message: str = ""
    pending_update_count: int = 0


# A group's anonymous admins write under the group's id, so a person's can be negative too.
_IDS: dict[IdKind, tuple[str, str]] = {
    "person": ("-?[1-9][0-9]*", "a Telegram user's id is a number, such as 1001"),
    "group": ("-[1-9][0-9]*", "a Telegram group's id is a negative number, such as -100123"),
    "chat": ("-?[1-9][0-9]*", "a Telegram chat's id is a number, such as -100123"),
}

GET_CHAT = Method("getChat", User, seconds=5)  # a private chat has its user's id and names
GET_ME = Method("getMe", User, seconds=15)
GET_WEBHOOK = Method("getWebhookInfo", _WebhookInfo, seconds=15)
SET_COMMANDS = Method("setMyCommands", bool, seconds=15)
SET_WEBHOOK = Method("setWebhook", bool, seconds=30)
CREATE_TOPIC = Method("createForumTopic", _Topic, seconds=30)
SEND_MESSAGE = Method("sendMessage", _Sent, seconds=30)
EDIT_MESSAGE = Method("editMessageText", _Sent, seconds=30)
SEND_DOCUMENT = Method("sendDocument", _Sent, seconds=120)
SEND_CHAT_ACTION = Method("sendChatAction", bool, seconds=5)
SEND_DRAFT = Method("sendMessageDraft", bool, seconds=5)


class TelegramChannel(ChatChannel):
    """One Telegram bot."""

    platform = "telegram"
    ids = _IDS
    stateless = True
    max_file_bytes = 50 * 10**6
    _account: User  # from `log_in` on

    def __init__(self, name: str, settings: TelegramSettings, host: Host) -> None:
        limits = outbound.LIMITS if settings.drafts else structs.replace(outbound.LIMITS, draft_every=0)
        super().__init__(name, settings, host, limits)
        # Separate connections, so that previews and lookups never hold up a reply, nor replies the poll.
        self._polling, self._sending, self._previewing, self._asking = (
            BotApi(host.http.pool(connections), settings.api_base, settings.token)
            for connections in (1, 100, _PREVIEWS_AT_ONCE, 32)
        )
        # A request that waits in the pool holds about 10 kB, and a crowd has two for each chat, so they wait here.
        self._preview_slots = trio.Semaphore(_PREVIEWS_AT_ONCE)
        self._supergroups = Supergroups(host)
        self._outages = Outages(name, host)
        self._files = Files(name, settings, self._asking)
        self.groups_of = Members(self._asking, self._supergroups, settings.memberships).groups_of
        self._webhook = None
        if secret := settings.webhook_secret:
            self._webhook = self.add_webhook(partial(read_post, secret))
            url = self._webhook.public_url()
            self._webhook_params = {"url": url, "secret_token": secret, "allowed_updates": updates.WANTED}
        else:
            self.exclusive = True
            self.stateless = True
            self.stalled_after = 2 * GET_UPDATES.seconds  # one lost poll is not yet trouble

    async def log_in(self) -> Bot:
        self._account = await self._polling.call(GET_ME, {})
        return Bot(str(self._account.id), mention_of(self._account))

    def token_advice(self, error: PlatformError) -> str:
        advice = f"get a new one from @BotFather, set `channels.{self.name}.token` and restart"
        return f"Telegram does not accept the bot's token: {advice}"

    async def receive(self, intake: Intake) -> None:
        await self._supergroups.load()
        reader = UpdateReader(self._account.id, self._supergroups.known_as)
        receiver = Receiver(reader, self._supergroups, self._asking, intake)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._set_menu)
            nursery.start_soon(self._supergroups.follow)
            nursery.start_soon(partial(self._outages.watch, self.bot.id, is_polled=not self._webhook))
            alive = self._outages.noting(intake.alive)
            if self._webhook:
                register = partial(self._polling.call, SET_WEBHOOK, self._webhook_params)
                await self._webhook.serve(receiver.take, alive, register)
            else:
                await keep_polling(self.name, partial(receiver.poll, self._polling), alive)

    def is_private(self, chat: str) -> bool:
        return not chat.startswith("-")

    async def post(self, session: SessionKey, part: Part) -> str:
        api = self._previewing if part.is_preview else self._sending
        sent = await self._call(api, SEND_MESSAGE, session, outbound.message(session, part))
        return str(sent.message_id)

    async def edit(self, session: SessionKey, part: Part) -> None:
        api = self._previewing if part.is_preview else self._sending
        try:
            await self._call(api, EDIT_MESSAGE, session, outbound.message(session, part))
        except Refusal as refusal:
            if "not modified" not in refusal.description:
                raise

    async def upload(self, session: SessionKey, upload: Upload) -> str:
        file = upload.file
        sent = await self._call(self._sending, SEND_DOCUMENT, session, outbound.topic(session) | {"document": file})
        return str(sent.message_id)

    async def open_thread(self, chat: SessionKey, title: str) -> str:
        async def create() -> str:
            try:
                topic = await self._call(self._sending, CREATE_TOPIC, chat, {"name": title[:_TOPIC_CHARACTERS]})
            except Refusal as refusal:
                if "not a forum" in refusal.description:
                    return ""
                raise
            return str(topic.message_thread_id)

        return "" if self.is_private(chat.chat) else await self._sender.paced(chat.chat, create)

    async def show_typing(self, session: SessionKey) -> None:
        await self._show(SEND_CHAT_ACTION, session, {"action": "typing"})

    async def show_draft(self, preview: Preview, rich: RichText) -> None:
        session = preview.message.session
        params = {"draft_id": replied_message_id(preview.message.id) or 1, "can_stop": True}
        await self._show(SEND_DRAFT, session, params | outbound.content(rich))

    async def _show[T](self, method: Method[T], session: SessionKey, params: dict[str, Any]) -> None:
        async with self._preview_slots:
            await self._call(self._previewing, method, session, outbound.topic(session) | params)

    def without_styles(self, rich: RichText) -> str:
        """No longer set as code, an @name would notify; a full-width sign keeps it from that at the same length."""
        return re.sub(r"(?<![\w/])@(?=\w)", "＠", rich.plain())

    async def has_username(self, sender: str, username: str) -> bool:
        try:
            user = await self._asking.call(GET_CHAT, {"chat_id": int(sender.removeprefix("telegram:"))})
        except (HttpError, Refusal) as error:
            log.info("%s: going by the name that %s last wrote under: %s", self.name, sender, error)
            return True
        return username.lower() in (name.lower() for name in (user.username, *user.active_usernames))

    async def private_chat(self, sender: str) -> str | None:
        id = sender.removeprefix("telegram:")
        return id if id.isdecimal() else None  # a private chat has its user's id, and an anonymous admin has none

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        return await self._files.fetch(attachment.ref, max_bytes)

    async def diagnose(self) -> list[str]:
        problems = await self._files.diagnose()
        hook = await self._asking.call(GET_WEBHOOK, {})
        if hook.url and not self._webhook:
            problems.append(HAS_WEBHOOK)
        if self._webhook and hook.last_error_message and hook.pending_update_count:
            problems.append(f"Telegram cannot reach the webhook ({hook.last_error_message}); check `webhooks.url`")
        in_groups = any(chat.startswith("telegram:") for chat in self.host.people.permissions.roster.chats)
        if in_groups and not self._account.can_read_all_group_messages:
            problems.append(
                "privacy mode hides mentions in groups; turn it off with @BotFather's /setprivacy and add the bot "
                "to each group again, or make it an admin"
            )
        return problems

    async def _set_menu(self) -> None:
        """One menu serves everyone, so it leaves out the commands that need special rights."""
        commands = [
            {"command": command.name, "description": command.summary[:256]}
            for command in self.host.commands.values()
            if command.summary and not command.needs and re.fullmatch("[a-z0-9_]{1,32}", command.name)
        ]
        try:
            await self._asking.call(SET_COMMANDS, {"commands": commands[:100]})
        except (HttpError, Refusal) as error:
            log.warning("%s: the menu of commands could not be set: %s", self.name, error)

    async def _call[T](self, api: BotApi, method: Method[T], session: SessionKey, params: dict[str, Any]) -> T:
        """Make a call about a chat, under the id that the chat has now."""
        chat = self._supergroups.address(session.chat)
        try:
            return await api.call(method, params | {"chat_id": chat})
        except Refusal as refusal:
            if refusal.new_chat_id and refusal.new_chat_id != chat:
                with suppress(StoreError):
                    await self._supergroups.note(chat, refusal.new_chat_id)
                raise PlatformError(str(refusal)) from None  # the next attempt goes to the new id
            raise

"""The Discord channel."""

import trio

from sixgate.channels.discord import inbound, outbound
from sixgate.channels.discord.api import Buckets, Refusal, RestApi
from sixgate.channels.discord.connection import Connection
from sixgate.channels.discord.diagnosis import Diagnosis, invite_link
from sixgate.channels.discord.directory import Directory
from sixgate.channels.discord.interactions import Interactions
from sixgate.channels.discord.objects import Application, Identified, Message, User, channel_id, is_direct
from sixgate.channels.discord.position import Position
from sixgate.channels.discord.receiving import Receiver
from sixgate.channels.discord.settings import DiscordSettings
from sixgate.channels.discord.threads import lines_before
from sixgate.channels.kit import Bot, ChatChannel, Intake, Part, PlatformError, RichText, Upload, sent_by
from sixgate.gateway import Attachment, Host, HttpError, HttpRequest, IdKind, Incoming, Outgoing, Refused, SessionKey

_THREAD_NAME_CHARACTERS = 100
_PUBLIC_THREAD = 11
_CANNOT_REPLY = 160002  # a reply needs the permission Read Message History
_IDS: dict[IdKind, tuple[str, str]] = {
    "person": ("[1-9][0-9]*", "a Discord user's id is a long number, which Copy User ID gives in developer mode"),
    "group": ("[1-9][0-9]*", "a Discord channel's id is a long number, which Copy Channel ID gives in developer mode"),
    "chat": ("(dm-)?[1-9][0-9]*", "a Discord channel's id is a long number, with dm- before that of a direct chat"),
}


class DiscordChannel(ChatChannel):
    """One Discord bot."""

    platform = "discord"
    ids = _IDS
    greets = True
    exclusive = True  # every connection would get every event
    stateless = True
    stalled_after = 180  # four heartbeats
    max_file_bytes = 10 * 2**20
    _user: User  # the bot's, from `log_in` on

    def __init__(self, name: str, settings: DiscordSettings, host: Host) -> None:
        super().__init__(name, settings, host, outbound.LIMITS)
        self._settings = settings
        buckets = Buckets(pace=settings.pace, daemons=lambda: host.node.peers)
        # Separate connections, so that look-ups never hold up a reply, nor replies the response to a command.
        self._sending = RestApi(host.http.pool(100), settings, buckets)
        self._asking = RestApi(host.http.pool(32), settings, buckets, seconds=10)
        self._responding = RestApi(host.http.pool(32), settings, buckets, seconds=10)
        self._http = host.http.pool()
        self._directory = Directory(self._asking, settings.memberships)
        self._interactions = Interactions(name, host, self._responding, self._directory)
        self._position = Position(host)

    async def log_in(self) -> Bot:
        self._user = await self._asking.get("/users/@me", User)
        self._interactions.application = (await self._asking.get("/oauth2/applications/@me", Application)).id
        return Bot(self._user.id, inbound.mention_of(self._user.id))

    def token_advice(self, error: PlatformError) -> str:
        advice = f"reset it on the app's Bot page, set `channels.{self.name}.token` and restart"
        return f"Discord does not accept the bot's token: {advice}"

    def setup_advice(self) -> str:
        return f"Add the bot to a server that you are in: {invite_link(self._interactions.application)}"

    async def receive(self, intake: Intake) -> None:
        await self._position.load(self.bot.id)
        async with trio.open_nursery() as nursery:
            receiver = Receiver(
                self.name,
                self.host,
                bot=self.bot.id,
                api=self._asking,
                directory=self._directory,
                interactions=self._interactions,
                position=self._position,
                intake=intake,
                nursery=nursery,
            )
            nursery.start_soon(receiver.run)
            nursery.start_soon(self._position.keep_saved)
            nursery.start_soon(self._interactions.register)
            token = self._settings.token
            await Connection(self._http, self._asking, token, self._position.session, receiver.report).run()

    def without_markup(self, text: str) -> str:
        return text.replace(f"<@{self._user.id}>", f"@{self._user.username}")

    def is_private(self, chat: str) -> bool:
        return is_direct(chat)

    async def send(self, reply: Outgoing, part: Part | Upload) -> str:
        try:
            answered = await self._interactions.answer(reply, part)
        except (Refusal, HttpError) as error:
            raise self._sender.failure(error, reply.session.chat) from None
        return answered or await super().send(reply, part)

    async def post(self, session: SessionKey, part: Part) -> str:
        path = _messages(session)
        reply_to = part.reply_to if part.reply_to.isdecimal() else ""  # a schedule's turn answers no message
        try:
            return (await self._sending.call("POST", path, Identified, outbound.new_message(part, reply_to))).id
        except Refusal as refusal:
            if refusal.code != _CANNOT_REPLY:
                raise
        return (await self._sending.call("POST", path, Identified, outbound.new_message(part))).id

    async def edit(self, session: SessionKey, part: Part) -> None:
        await self._sending.send("PATCH", f"{_messages(session)}/{part.replaces}", outbound.body(part))

    async def upload(self, session: SessionKey, upload: Upload) -> str:
        body = outbound.new_message(upload)
        return (await self._sending.call("POST", _messages(session), Identified, body, upload.file)).id

    async def show_typing(self, session: SessionKey) -> None:
        await self._asking.send("POST", f"/channels/{channel_id(session.chat, session.thread)}/typing")

    async def open_thread(self, chat: SessionKey, title: str) -> str:
        async def create() -> str:
            name = title[:_THREAD_NAME_CHARACTERS]
            body: dict[str, object] = {"name": name, "type": _PUBLIC_THREAD}
            if (await self._directory.places.get(chat.chat)).is_forum:
                body = {"name": name, "message": outbound.body(Part(RichText(name)))}
            return (await self._sending.call("POST", f"/channels/{chat.chat}/threads", Identified, body)).id

        return "" if is_direct(chat.chat) else await self._sender.paced(chat.chat, create)

    async def private_chat(self, sender: str) -> str | None:
        user = sender.removeprefix("discord:")
        return (await self._directory.direct_chats.get(user)).chat if user.isdecimal() else None

    async def has_username(self, sender: str, username: str) -> bool:
        try:
            user = await self._asking.get(f"/users/{sender.removeprefix('discord:')}", User)
        except Refusal, HttpError:
            return True  # the name that they last wrote under is all there is to go by
        return user.username.lower() == username.lower()

    async def groups_of(self, sender: str) -> list[str]:
        """The groups that a person is in through their servers and roles."""
        return await self._directory.groups_of(sender)

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        channel, message, id = attachment.ref.split("/")
        try:
            files = inbound.files_in(await self._asking.get(f"/channels/{channel}/messages/{message}", Message))
        except Refusal:
            raise Refused("Discord would not hand over its message") from None
        for file in files:
            if file.id == id:  # its address is signed, and needs no token
                response = await self._http.fetch(HttpRequest("GET", file.url), seconds=120, max_bytes=max_bytes)
                if response.status == 200:
                    return response.body
        raise Refused("Discord no longer has it")

    async def said_before(self, message: Incoming) -> str:
        session = message.session
        if not (session.thread and message.id.isdecimal()):
            return ""
        place = await self._directory.places.get(session.thread)
        title = " ".join(f"Title: {place.name}".split())
        return "\n".join([title, *await lines_before(self._asking, session.thread, message.id)])

    async def files_before(self, message: Incoming) -> tuple[Attachment, ...]:
        session = message.session
        if session.thread in ("", message.id):
            return ()
        # A thread has the id of its first message, which for a forum post is within it.
        holder = session.thread if (await self._directory.places.get(session.chat)).is_forum else session.chat
        try:
            first = await self._asking.get(f"/channels/{holder}/messages/{session.thread}", Message)
        except Refusal as refusal:
            if refusal.status == 404:
                return ()
            raise
        if first.author.id == self._user.id:
            return inbound.attachments(first, "tainted")
        return sent_by(f"discord:{first.author.id}", inbound.attachments(first, "outside"), message.sender)

    async def diagnose(self) -> list[str]:
        listed = self.host.people.permissions.roster.chats
        chats = [chat.removeprefix("discord:") for chat in listed if chat.startswith("discord:")]
        return await Diagnosis(self._asking, self._settings, self._user.id).problems(chats)


def _messages(session: SessionKey) -> str:
    return f"/channels/{channel_id(session.chat, session.thread)}/messages"

"""The Matrix channel."""

from msgspec import Struct, field

from sixgate.channels.kit import Bot, ChatChannel, Intake, Part, PlatformError, RichText, Upload, keep_polling
from sixgate.channels.matrix import outbound
from sixgate.channels.matrix.api import Api, path
from sixgate.channels.matrix.history import History
from sixgate.channels.matrix.inbound import EventReader, mention_of
from sixgate.channels.matrix.joining import Joining
from sixgate.channels.matrix.members import Members
from sixgate.channels.matrix.plain import MISSING, encryption_for
from sixgate.channels.matrix.receiving import Receiver
from sixgate.channels.matrix.records import Records, declare_tables
from sixgate.channels.matrix.rooms import Rooms
from sixgate.channels.matrix.sending import Sending
from sixgate.channels.matrix.settings import ROOM_ID, USER_ID, MatrixSettings
from sixgate.channels.matrix.syncing import POLL_SECONDS, Syncing
from sixgate.channels.matrix.wire import Account, Content
from sixgate.gateway import Attachment, Host, HttpError, IdKind, Incoming, Refused, SessionKey, notice

_IDS: dict[IdKind, tuple[str, str]] = {
    "person": (USER_ID, "a Matrix user's id has its server too, such as @ann:example.org"),
    "group": (ROOM_ID, "a Matrix room's id starts with `!`, and is in the room's advanced settings"),
    "chat": (f"{USER_ID}|{ROOM_ID}", "a Matrix chat's id is a room's, such as !abc:example.org, or a user's"),
}
_MOST_ROOMS_CHECKED = 50


class _Profile(Struct):
    displayname: str | None = None


class _MediaConfig(Struct):
    upload_bytes: int | None = field(default=None, name="m.upload.size")


class _JoinedRooms(Struct):
    joined_rooms: list[str]


class MatrixChannel(ChatChannel):
    """One Matrix account."""

    platform = "matrix"
    ids = _IDS
    # Not `stateless`: only the daemon that syncs knows in time that a room is no longer private, or is now encrypted.
    exclusive = True
    greets = True
    stalled_after = 3 * POLL_SECONDS
    max_file_bytes = 50 * 2**20

    def __init__(self, name: str, settings: MatrixSettings, host: Host) -> None:
        super().__init__(name, settings, host, outbound.LIMITS)
        declare_tables(host)
        self.command_prefix = settings.prefix
        # Separate connections, so that lookups never hold up a reply, nor replies the poll.
        self._polling_api, self._sending_api, self._api = (
            Api(host.http.pool(connections), settings.homeserver, settings.access_token) for connections in (1, 100, 32)
        )
        self._encryption = encryption_for(name, host, self._api)
        self._history = History(self._api, self._encryption)
        self._members = Members(self._api, settings.memberships)
        self.groups_of = self._members.groups_of

    async def log_in(self) -> Bot:
        account = await self._api.call("GET", "v3/account/whoami", Account)
        bot = account.user_id
        profile = await self._api.find(path("v3", "profile", bot), _Profile) or _Profile()
        self._media = await self._api.find("v1/media/config", _MediaConfig)
        if self._media and self._media.upload_bytes:
            self.max_file_bytes = min(self._media.upload_bytes, MatrixChannel.max_file_bytes)
        self._rooms = Rooms(self.host, self._api, bot, self._members.rooms)
        self._records = Records(self.host, bot)
        self._joining = Joining(self.name, self.host, self._api, self._rooms, self._members.rooms)
        self._sending = Sending(self._sending_api, self._rooms, self._records, self._encryption)
        await self._encryption.open(account)
        return Bot(bot, mention_of(bot, profile.displayname or ""))

    async def close(self) -> None:
        await self._encryption.close()

    def token_advice(self, error: PlatformError) -> str:
        advice = f"log in as the bot again, set `channels.{self.name}.access_token` and restart"
        return f"The homeserver does not accept the access token: {advice}"

    async def receive(self, intake: Intake) -> None:
        await self._encryption.start()
        receiver = Receiver(
            name=self.name,
            host=self.host,
            intake=intake,
            rooms=self._rooms,
            records=self._records,
            members=self._members,
            joining=self._joining,
            history=self._history,
            reader=EventReader(self.bot.id, self._history),
            sending=self._sending,
            encryption=self._encryption,
        )
        syncing = Syncing(self._polling_api, self._records, self._encryption, self._joining, receiver)
        try:
            hearing_erasures = self.host.sessions.hearing_erasures
            with hearing_erasures(self._records.forget), hearing_erasures(self._encryption.forget):
                await keep_polling(self.name, syncing.poll, intake.alive)
        finally:
            await syncing.stop()

    def is_private(self, chat: str) -> bool:
        return chat.startswith("@")

    async def post(self, session: SessionKey, part: Part) -> str:
        try:
            return await self._sending.post(session, part)
        except HttpError as error:
            raise PlatformError(str(error)) from None  # never `maybe_sent`, since a repeat is dropped

    async def edit(self, session: SessionKey, part: Part) -> None:
        await self._sending.edit(session, part)

    async def upload(self, session: SessionKey, upload: Upload) -> str:
        try:
            return await self._sending.upload(session, upload)
        except HttpError as error:
            raise PlatformError(str(error)) from None

    async def show_typing(self, session: SessionKey) -> None:
        await self._sending.show_typing(session)

    async def open_thread(self, chat: SessionKey, title: str) -> str:
        return await self._sender.send(chat, Part(RichText(title)))  # any message can begin a thread

    async def private_chat(self, sender: str) -> str | None:
        return sender.removeprefix("matrix:")

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        place, _, id = attachment.ref.partition(" ")
        if place == "url":
            return await self._api.download(id, max_bytes)
        try:
            room = await self._rooms.get(place)
            event = await self._history.event(room, id) if room else None
        except PlatformError as error:
            raise HttpError(str(error)) from None
        content = event.read(Content) if event else None
        if content is None or content.file is None:
            raise Refused(notice("the homeserver does not have it"))
        data = await self._api.download(str(content.file.get("url")), max_bytes)
        return await self._encryption.decrypt_file(data, content.file)

    async def said_before(self, message: Incoming) -> str:
        room = await self._rooms.newest(message.session.chat) if message.session.thread else None
        if room is None:
            return ""
        return "\n".join(await self._history.lines_before(room, message.session.thread, message.id))

    async def diagnose(self) -> list[str]:
        problems = list(await self._encryption.diagnose())
        if self._media is None:
            problems.append("files cannot be read, since the homeserver lacks authenticated media; upgrade it")
        joined = (await self._api.call("GET", "v3/joined_rooms", _JoinedRooms)).joined_rooms
        for id in sorted(self._joining.configured):
            room = await self._rooms.newest(id)
            wanted = (room.replacement or room.id) if room else id
            if wanted not in joined:
                problems.append(
                    f"the bot is not in {wanted}; check the id, and invite {self.bot.id} unless it is public"
                )
        if not self._encryption.available:
            rooms = [await self._rooms.get(id) for id in joined[:_MOST_ROOMS_CHECKED]]
            if any(room and room.encryption for room in rooms):
                problems.append(MISSING)
        return problems

"""The e-mail channel."""

import re
from functools import partial

import trio
from msgspec import structs

from sixgate.channels.email import contents, outbound, records, smtp
from sixgate.channels.email.headers import Headers
from sixgate.channels.email.imap import Folder, connected
from sixgate.channels.email.message_ids import message_id
from sixgate.channels.email.receiving import Receiver
from sixgate.channels.email.settings import ADDRESS, EmailSettings
from sixgate.channels.kit import Bot, ChatChannel, Intake, Limits, Part, PlatformError, RichText, Upload, keep_polling
from sixgate.gateway import Attachment, Host, HttpError, IdKind, Incoming, Outgoing, Refused, SessionKey, notice
from sixgate.gateway.concurrency import Shares

_AN_ADDRESS = (ADDRESS, "an e-mail id is a plain address, such as ann@example.org")
_IDS: dict[IdKind, tuple[str, str]] = {"person": _AN_ADDRESS, "chat": _AN_ADDRESS, "group": ("(?!)", "e-mail has none")}
_NO_MENTION = re.compile("(?!)")
_CONNECTIONS = 4  # servers allow an account about ten
_SAMPLED_MAILS = 20
_OVER_THE_LIMIT = notice(
    "I have sent you all the mails that I may in 24 hours, so I am not answering this one or any that follow for now. "
    "Please write again tomorrow."
)


class EmailChannel(ChatChannel):
    """One mailbox. Each sender has a private chat, in which each thread is a session."""

    platform = "email"
    ids = _IDS
    exclusive = True
    stateless = True
    greets = True
    max_file_bytes = 15 * 10**6  # a third more once it is encoded
    _at_login: Folder  # from `log_in` on

    def __init__(self, name: str, settings: EmailSettings, host: Host) -> None:
        super().__init__(name, settings, host, Limits())
        self._settings = settings
        self._sending = Shares(_CONNECTIONS, each=1)
        self._downloading = trio.Semaphore(_CONNECTIONS)
        self.stalled_after = 2 * settings.poll_seconds + 120
        host.store.declare("email", records.MIGRATIONS, records.TABLES)

    async def log_in(self) -> Bot:
        async with connected(self._settings) as imap:
            self._at_login = await imap.select()
        return Bot(self._settings.address.lower(), _NO_MENTION)

    def token_advice(self, error: PlatformError) -> str:
        return f"the IMAP server refuses the login: correct `username` and `password` in [channels.{self.name}]"

    async def receive(self, intake: Intake) -> None:
        receiver = Receiver(self.name, self._settings, self.host, intake, self._at_login)
        await keep_polling(self.name, receiver.follow, intake.alive)

    def is_private(self, chat: str) -> bool:
        return True

    def normal_id(self, id: str) -> str:
        return id.lower()

    async def private_chat(self, sender: str) -> str | None:
        return sender.removeprefix("email:")

    async def groups_of(self, sender: str) -> list[str]:
        """The groups whose `memberships` name the sender's domain."""
        domain = sender.partition("@")[2] if sender.startswith("email:") else ""
        return [group for group, domains in self._settings.memberships.items() if domain in map(str.lower, domains)]

    async def reserve_reply(self, message: Incoming) -> None:
        """A scheduled job often has nothing to say, so it is checked and keeps no place."""
        person = f"email:{message.session.chat}"
        terms = (int(self.host.now()), self._settings.mails_per_day, not message.unprompted)
        if not await self.host.store.persist(records.reserve, person, message.id, *terms):
            raise Refused(_OVER_THE_LIMIT)

    def split(self, reply: Outgoing) -> list[Part | Upload]:
        """A reply is one mail, however long it is, so `send` works from the reply itself."""
        return [Part(RichText(reply.text))]

    async def send(self, reply: Outgoing, part: Part | Upload) -> str:
        # Only a refusal to someone who is not let in is not stored. Mailing those would answer every spammer.
        if not reply.id:
            return ""
        return await self._sender.paced(reply.session.chat, partial(self._mail, reply))

    async def post(self, session: SessionKey, part: Part) -> str:
        return await self._mail(Outgoing(session=session, text=part.rich.plain(), id=part.key))

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes:
        validity, uid, number = map(int, attachment.ref.split(":"))
        try:
            async with self._downloading, connected(self._settings) as imap:
                folder = await imap.select()
                raw = await imap.body(uid, self._settings.max_mail_bytes) if folder.validity == validity else None
        except PlatformError as error:
            raise HttpError(str(error)) from None
        if raw is None:
            raise Refused(notice("it could not be fetched, so please send it again"))
        data = (await trio.to_thread.run_sync(contents.read, raw)).files[number].data
        if len(data) > max_bytes:
            megabytes = max_bytes / 2**20
            raise Refused(notice(t"it is over my limit of {megabytes:g} MB"))
        return data

    async def diagnose(self) -> list[str]:
        problems = []
        try:
            await trio.to_thread.run_sync(smtp.check, self._settings, abandon_on_cancel=True)
        except PlatformError as error:
            problems.append(f"no mail can be sent ({error}); check `smtp`, `smtp_username` and `smtp_password`")
        servers = await self._checking_servers()
        if servers and self._settings.authserv_id.lower() not in servers:
            named = ", ".join(sorted(ascii(server) for server in servers if server)) or "no server"
            problems.append(
                f"none of the latest mails would be answered, as their topmost Authentication-Results names {named}; "
                "have your mail server check DMARC, and set `authserv_id` to the name that it writes there"
            )
        return problems

    async def _checking_servers(self) -> set[str]:
        async with connected(self._settings) as imap:
            folder = await imap.select()
            uids = await imap.uids(0, folder.last_uid) if folder.last_uid else []
            summaries = [await imap.summary(uid) for uid in uids[-_SAMPLED_MAILS:]]
        return {Headers(summary.headers).checked_by for summary in summaries if summary}

    async def _mail(self, reply: Outgoing) -> str:
        settings = self._settings
        address = reply.session.chat
        if not re.fullmatch(ADDRESS, address) or address.lower() in settings.own_addresses:
            raise PlatformError(f"{address!r} is not an address that the bot writes to", permanent=True)
        id = message_id(reply, settings.domain)
        now = int(self.host.now())
        person = f"email:{address}"
        store = self.host.store
        left = await store.persist(records.count_sent, person, id, reply.answers, now, settings.mails_per_day)
        if left is None:
            if reply.kind != "failure" or not await store.persist(records.may_tell_of_limit, person, id, now):
                # Holding the mail back instead would only slow a loop with another robot, and never end it.
                raise PlatformError(f"{address} has had its `mails_per_day`", permanent=True)
            reply = structs.replace(reply, text=self.host.people.languages.for_person(person, _OVER_THE_LIMIT))
        if left == 0:
            reply = self._with_remark(reply, notice("This is the last mail that I may send you today."))
        try:
            await self._hand_over(reply, id)
        except PlatformError as error:
            if not (error.bad_content and reply.files):
                raise
            remark = notice("The files were too large to send by mail.")
            await self._hand_over(self._with_remark(structs.replace(reply, files=()), remark), id)
        return id

    def _with_remark(self, reply: Outgoing, remark: str) -> Outgoing:
        text = self.host.people.languages.for_person(f"email:{reply.session.chat}", remark)
        return structs.replace(reply, text=f"{text}\n\n{reply.text}")

    async def _hand_over(self, reply: Outgoing, id: str) -> None:
        settings = self._settings
        parent = await self.host.store.persist(records.parent_of, reply)
        fingerprints = await trio.to_thread.run_sync(outbound.fingerprints_of, reply, parent)
        person = f"email:{reply.session.chat}"
        await self.host.store.persist(records.note_fingerprints, person, id, fingerprints, int(self.host.now()))

        def compose_and_send() -> None:
            mail = outbound.compose(reply, parent, sender=settings.address, message_id=id, now=self.host.now())
            smtp.send(settings, reply.session.chat, mail)

        async with self._sending.slot(reply.session.chat):
            await trio.to_thread.run_sync(compose_and_send, abandon_on_cancel=True)

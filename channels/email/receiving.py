"""Reading a mailbox in order, so that each new mail is taken once and none can hold up the rest."""

import logging
from collections import Counter
from functools import partial

import trio
from msgspec import structs

from sixgate.channels.email import contents, fingerprints, records
from sixgate.channels.email.contents import Contents
from sixgate.channels.email.headers import Headers
from sixgate.channels.email.imap import Folder, Imap, Summary, connected
from sixgate.channels.email.inbound import MailReader, Place, place_of
from sixgate.channels.email.records import Position
from sixgate.channels.email.settings import EmailSettings
from sixgate.channels.kit import ChatMessage, Intake, PlatformError
from sixgate.gateway import Host, Refused, SessionKey, notice
from sixgate.gateway.concurrency import in_thread
from sixgate.gateway.text import loggable

log = logging.getLogger(__name__)

_MOST_FETCHES = 6
_STRANGER_BYTES = 64 * 1024  # only a stranger's first words are kept
_CLOCK_SECONDS = 600  # how far the server's clock may be behind ours


class Receiver:
    """Hands a mailbox's new mails to the gateway. The position moves past a mail only once that is stored."""

    def __init__(self, name: str, settings: EmailSettings, host: Host, intake: Intake, at_login: Folder) -> None:
        """A first start takes the mails that came after `at_login`."""
        self._at_login = at_login
        self._name = name
        self._settings = settings
        self._host = host
        self._intake = intake
        self._reader = MailReader(settings.own_addresses, host.commands)
        folder = "INBOX" if settings.folder.upper() == "INBOX" else settings.folder
        self._mailbox = f"{settings.address.lower()} {folder}"
        self._failed_fetches: Counter[tuple[int, int]] = Counter()

    async def follow(self) -> None:
        """Take mail until the connection or the store fails."""
        async with connected(self._settings) as imap:
            while True:
                folder = await imap.select()
                position = await self._position(folder)
                self._intake.alive()
                if position.uid < folder.last_uid:
                    await self._catch_up(imap, position, folder.last_uid)
                else:
                    await imap.wait()

    async def _position(self, folder: Folder) -> Position:
        position = await self._host.store.run(records.position, self._mailbox)
        if position is None:
            now = int(self._host.now())
            validity, uid = self._at_login
            position = await self._save(Position(validity, uid, 0, started=now, latest=now))
        if position.validity != folder.validity:
            log.warning("%s: the server has renumbered the mailbox, so it is searched for new mail", self._name)
            afresh = structs.replace(position, validity=folder.validity, uid=0, renumbered=folder.last_uid)
            return await self._save(afresh)
        return position

    async def _save(self, position: Position) -> Position:
        await self._host.store.run(records.save_position, self._mailbox, position, sync=True)
        return position

    async def _catch_up(self, imap: Imap, position: Position, last_uid: int) -> None:
        for uid in await imap.uids(position.uid, last_uid):
            try:
                arrived_at = await self._deal_with(imap, position, uid)
            except PlatformError as error:
                self._failed_fetches[position.validity, uid] += 1
                if self._failed_fetches[position.validity, uid] > _MOST_FETCHES:  # the last try wanted only its headers
                    await self._give_up(position, uid, error)
                raise
            self._failed_fetches.clear()
            # Renumbered mails may be in any order.
            latest = max(position.latest, arrived_at) if uid > position.renumbered else position.latest
            position = await self._save(structs.replace(position, uid=uid, latest=latest))
            self._intake.alive()
        await self._save(structs.replace(position, uid=last_uid))

    async def _give_up(self, position: Position, uid: int, error: PlatformError) -> None:
        """Pass over a mail whose sender cannot be learnt, so that only the owners can be told."""
        log.error("%s: mail %d cannot be fetched, and is left unread: %s", self._name, uid, error)
        await self._host.post.tell_owners(
            notice(
                t"The mail server would not hand over a mail to {self._settings.address}, so nobody has answered it. "
                t"It is still unread in {self._settings.folder}, with the UID {uid}."
            ),
            once=f"unfetched mail {self._mailbox} {position.validity} {uid}",
        )
        await self._save(structs.replace(position, uid=uid))

    async def _deal_with(self, imap: Imap, position: Position, uid: int) -> int:
        """Take a mail or pass it over, and return when it arrived."""
        summary = await imap.summary(uid)
        if summary is None:
            return 0
        oldest = position.latest if uid <= position.renumbered else position.started - _CLOCK_SECONDS
        if not summary.is_taken and summary.arrived_at >= oldest:
            headers = await trio.to_thread.run_sync(self._answerable, summary, position, uid)
            if headers:
                await self._take(imap, headers, summary, position.validity, uid)
        return min(summary.arrived_at, int(self._host.now()))

    def _answerable(self, summary: Summary, position: Position, uid: int) -> Headers | None:
        try:
            headers = Headers(summary.headers)
            refusal = headers.refusal(self._settings)
        except Exception as error:  # the parser raises errors of many kinds on malformed mail
            problem = loggable(error)
            log.warning("%s: mail %d is left unread, as its headers are malformed (%s)", self._name, uid, problem)
            return None
        # A move to another server can give every mail a new time of arrival, and drop its keywords.
        if uid <= position.renumbered and (headers.written_at or 0) < position.latest - records.DAY_SECONDS:
            refusal = refusal or "it is old"
        if refusal:
            log.info("%s: mail %d from %s is left unread: %s", self._name, uid, headers.sender or "nobody", refusal)
            return None
        return headers

    async def _take(self, imap: Imap, headers: Headers, summary: Summary, validity: int, uid: int) -> None:
        store = self._host.store
        place = place_of(headers, await store.run(records.thread_of_parent, headers))
        place = structs.replace(place, parent_fingerprints=await store.run(records.fingerprints_of_parent, headers))
        is_let_in = await self._is_let_in(headers.sender, place.thread)
        raw: bytes | Contents | None
        if self._failed_fetches[validity, uid] >= _MOST_FETCHES:
            log.error("%s: the text of mail %d cannot be fetched", self._name, uid)
            raw = Contents(unreadable="mail")
        elif summary.size > self._settings.max_mail_bytes:
            raw = Contents(unreadable="oversized mail")
        else:
            raw = await imap.body(uid, self._settings.max_mail_bytes if is_let_in else _STRANGER_BYTES)
            if raw is None:
                return
        read = partial(self._read, headers, raw, place, f"{validity}:{uid}", summary.arrived_at)
        person = f"email:{headers.sender}"
        message, prints = await in_thread(person, read)
        if is_let_in:
            now = int(self._host.now())
            await store.run(records.note_received, headers, place.thread, now)
            await store.run(records.note_fingerprints, person, headers.message_id, prints, now)
        await self._intake.take([message])
        if is_let_in:
            try:
                await imap.mark(uid)
            except PlatformError as error:
                log.warning("%s: mail %d is taken, but could not be marked as read: %s", self._name, uid, error)

    async def _is_let_in(self, address: str, thread: str) -> bool:
        """Admission decides for itself. This only keeps strangers from costing storage."""
        session = SessionKey(self._name, address, thread)
        try:
            return await self._host.people.permissions.resolve(f"email:{address}", session, True) is not None
        except Refused:
            return False

    def _read(
        self, headers: Headers, raw: bytes | Contents, place: Place, ref: str, arrived_at: int
    ) -> tuple[ChatMessage, list[str]]:
        """A mail as a message, and its fingerprints. One that was not fetched comes as the `Contents` that say so."""
        try:
            held = raw if isinstance(raw, Contents) else contents.read(raw)
            prints = [fingerprints.of_subject(headers.subject), fingerprints.of_text(held.text)]
            return self._reader.message(headers, held, place, ref, arrived_at), prints
        except Exception as error:  # as for the headers
            log.warning("%s: a mail from %s is malformed (%s)", self._name, headers.sender, loggable(error))
            return self._reader.message(headers, Contents(unreadable="mail"), place, ref, arrived_at), []

"""The channel's `Encryption`, when the `matrix` extra is installed."""

import logging
from collections.abc import Sequence
from itertools import batched

import msgspec
import trio
from nio.crypto import decrypt_attachment, encrypt_attachment
from nio.exceptions import EncryptionError

from sixgate.channels.kit import PlatformError, Warnings
from sixgate.channels.matrix.api import Api, Refusal
from sixgate.channels.matrix.encryption import room_keys, waiting
from sixgate.channels.matrix.encryption.cross_signing import cross_sign
from sixgate.channels.matrix.encryption.device import ONE_TIME_KEY, PublishedKeys
from sixgate.channels.matrix.encryption.machine import MALFORMED, MEGOLM, OwnDevice
from sixgate.channels.matrix.encryption.outbound import Outbound, Rotation
from sixgate.channels.matrix.encryption.peers import Peers
from sixgate.channels.matrix.plain import Undecryptable
from sixgate.channels.matrix.rooms import Room
from sixgate.channels.matrix.wire import Account, Event, Json, Sync
from sixgate.gateway import Cache, FatalError, Host, HttpError, Refused, notice

log = logging.getLogger(__name__)

_ENCRYPTED = "m.room.encrypted"
_EVENTS_AT_ONCE = 4  # few enough that one operation does not hold up the store
_REPAIR_SECONDS = 3600
_REPAIRS = 1000


class NioEncryption:
    """Olm and Megolm for one device."""

    available = True

    def __init__(self, host: Host, api: Api) -> None:
        self._host = host
        self._api = api
        self._starting = trio.Lock()
        self._repaired: Cache[tuple[str, str], bool] = Cache(_REPAIRS, seconds=_REPAIR_SECONDS)
        self._warnings = Warnings(log)
        self._may_hold = True
        host.sessions.forgetters.append(self._erase_room_keys)

    async def open(self, account: Account) -> None:
        self._own = OwnDevice(account.user_id, account.device_id)
        self._published = PublishedKeys(self._host, self._api, self._own)
        self._peers = Peers(self._host, self._api, self._own)
        self._outbound: Outbound | None = None

    async def close(self) -> None:
        self._outbound = None

    async def start(self) -> None:
        # Another daemon may have had the channel meanwhile, and been told of changes to devices.
        async with self._starting:
            self._outbound = None
            self._peers = Peers(self._host, self._api, self._own)
            self._may_hold = True
        await self._started()

    def forget(self, person: str) -> None:
        # New room keys go out in new Olm sessions, which the person's clients then use in place of the erased ones.
        if self._outbound and person.partition(":")[0] in ("matrix", ""):
            self._outbound.drop_keys()

    async def take_sync(self, sync: Sync) -> None:
        self._peers.forget([*sync.device_lists.changed, *sync.device_lists.left])
        events = [msgspec.structs.asdict(event) for event in sync.to_device.events if event.type == _ENCRYPTED]
        for batch in batched(events, _EVENTS_AT_ONCE, strict=False):
            now = self._host.now()
            for failed in await self._host.store.run(room_keys.receive_keys, self._own, now, batch, sync=True):
                await self._renew_session(failed["sender"], str(failed["content"].get("sender_key")))
        unused = sync.device_unused_fallback_key_types
        await self._published.top_up(
            sync.device_one_time_keys_count.get(ONE_TIME_KEY, 0),
            new_fallback=unused is not None and ONE_TIME_KEY not in unused,
        )

    async def hold(self, room: Room, event: Event) -> Event | None:
        if event.type != _ENCRYPTED or not event.content:
            return event
        raw = msgspec.structs.asdict(event)
        opened = await self._host.store.run(waiting.decrypt_or_hold, self._own, self._host.now(), room.id, raw)
        if opened:
            return msgspec.convert(opened, Event)
        self._may_hold = True
        await self._request_key(room, event)
        return None

    async def due(self) -> Sequence[tuple[str, Sequence[Event]]]:
        if not self._may_hold:
            return ()
        queues = await self._host.store.run(waiting.queues, self._own)
        self._may_hold = bool(queues)
        due = []
        for room, person in queues:
            events = await self._host.store.run(waiting.ready, self._own, self._host.now(), room, person)
            if events:
                due.append((room, msgspec.convert(events, list[Event])))
        return due

    async def release(self, events: Sequence[Event]) -> None:
        await self._host.store.run(waiting.release, self._own, [event.event_id for event in events])

    async def decrypt(self, room: Room, event: Event) -> Event:
        raw = msgspec.structs.asdict(event)
        opened = await self._host.store.run(room_keys.decrypt, self._own, self._host.now(), room.id, raw)
        if opened is None or opened["type"] == _ENCRYPTED:
            raise Undecryptable(
                notice(
                    "I could not decrypt your message. Please send it again. "
                    "If that fails too, type `/discardsession` in Element first, or start a new chat with me."
                )
            )
        return msgspec.convert(opened, Event)

    async def encrypt(self, room: Room, type: str, content: Json) -> Json:
        outbound = await self._started()
        rotation = room.encryption.read(Rotation) if room.encryption else None
        readers = [user for user in room.readers if user != self._own.user]
        return await outbound.encrypt(room.id, readers, rotation or Rotation(), type, content)

    async def encrypt_file(self, data: bytes) -> tuple[bytes, Json]:
        encrypted: tuple[bytes, Json] = await trio.to_thread.run_sync(encrypt_attachment, data)
        return encrypted

    async def decrypt_file(self, data: bytes, file: Json) -> bytes:
        try:
            secrets = (file["key"]["k"], file["hashes"]["sha256"], file["iv"])
            clear: bytes = await trio.to_thread.run_sync(decrypt_attachment, data, *secrets)
        except (EncryptionError, *MALFORMED):
            raise Refused(notice("it cannot be decrypted")) from None
        return clear

    async def diagnose(self) -> Sequence[str]:
        problem = await self._published.problem()
        return [problem] if problem else []

    async def _erase_room_keys(self, person: str) -> None:
        while await self._host.store.run_bulk(room_keys.erase_some, person):
            await trio.lowlevel.checkpoint()

    async def _started(self) -> Outbound:
        async with self._starting:
            if self._outbound is None:
                if problem := await self._published.problem():
                    raise FatalError(problem)
                keys = await self._published.publish()
                await cross_sign(self._host, self._api, self._own, keys)
                curve25519 = keys["keys"][f"curve25519:{self._own.id}"]
                self._outbound = Outbound(self._host, self._own, curve25519, self._peers)
            return self._outbound

    async def _renew_session(self, user: str, curve25519: str) -> None:
        if self._repaired.add((user, curve25519), True):
            try:
                await self._peers.renew(user, curve25519)
            except (PlatformError, HttpError) as error:  # one person's server must not hold up everybody's messages
                self._warnings.warn(f"A broken Matrix encryption session could not be replaced: {error}")

    async def _request_key(self, room: Room, event: Event) -> None:
        """Some clients send a key again when they are asked, which helps after a restore."""
        session = event.text("session_id")
        if not self._repaired.add((event.sender, session), True):
            return
        body = {"algorithm": MEGOLM, "room_id": room.id, "session_id": session, "sender_key": event.text("sender_key")}
        request = {
            "action": "request",
            "request_id": event.event_id,
            "requesting_device_id": self._own.id,
            "body": body,
        }
        try:
            await self._peers.send_as_is("m.room_key_request", {event.sender: {"*": request}})
        except (Refusal, HttpError) as error:
            self._warnings.warn(f"A missing Matrix room key could not be asked for: {error}")

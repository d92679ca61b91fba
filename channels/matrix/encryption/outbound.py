"""Encrypting the bot's events, with a room key that only the room's present devices have."""

from collections.abc import Collection
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import msgspec
import trio
from nio.crypto import InboundGroupSession, OutboundGroupSession

from sixgate.channels.kit import PlatformError
from sixgate.channels.matrix.encryption.machine import MEGOLM, Device, OwnDevice
from sixgate.channels.matrix.encryption.peers import Peers
from sixgate.channels.matrix.encryption.room_keys import keep_key
from sixgate.channels.matrix.wire import Json
from sixgate.gateway import Cache, Host

_ROOMS = 10_000
_RETRY_SECONDS = 60


class Rotation(msgspec.Struct, frozen=True):
    """How long a room lets one key be used, from its `m.room.encryption` state. The defaults are the standard's."""

    rotation_period_ms: float = 7 * 86400 * 1000
    rotation_period_msgs: float = 100


@dataclass
class _RoomKey:
    made_at: float
    session: OutboundGroupSession = field(default_factory=OutboundGroupSession)
    offered: set[Device] = field(default_factory=set)
    """The devices that may have it, even if the send seemed to fail."""
    reached: set[Device] = field(default_factory=set)
    retry_at: float = 0
    """When to try again those that were offered it and not reached."""

    def is_spent(self, rotation: Rotation, now: float) -> bool:
        too_old = (now - self.made_at) * 1000 >= rotation.rotation_period_ms
        return too_old or self.session.message_count >= rotation.rotation_period_msgs or self.session.expired


class Outbound:
    """The keys that the bot sends with. Each start makes new ones, so no crash or restore can use one twice."""

    def __init__(self, host: Host, own: OwnDevice, curve25519: str, peers: Peers) -> None:
        self._host = host
        self._own = own
        self._curve25519 = curve25519
        self._peers = peers
        self._keys: Cache[str, _RoomKey] = Cache(_ROOMS)
        self._locks: WeakValueDictionary[str, trio.Lock] = WeakValueDictionary()

    async def encrypt(self, room: str, members: Collection[str], rotation: Rotation, kind: str, content: Json) -> Json:
        """The content of the `m.room.encrypted` event that stands for an event."""
        async with self._locks.setdefault(room, trio.Lock()):
            devices = await self._peers.devices_of(members)
            key = self._keys.get(room)
            # A device that has left must not read on. One that joins gets the key only from this message onwards.
            if key is None or key.offered - devices or key.is_spent(rotation, self._host.now()):
                key = await self._new_key(room)
            await self._share(room, key, devices)
            plaintext = msgspec.json.encode({"room_id": room, "type": kind, "content": content}).decode()
            return {
                "algorithm": MEGOLM,
                "ciphertext": key.session.encrypt(plaintext),
                "session_id": key.session.id,
                "sender_key": self._curve25519,
                "device_id": self._own.id,
            }

    def drop_keys(self) -> None:
        """Have the next event in each room start a new key."""
        self._keys = Cache(_ROOMS)

    async def _new_key(self, room: str) -> _RoomKey:
        key = _RoomKey(self._host.now())
        key.session.mark_as_shared()
        # The bot reads its own messages when someone replies to them.
        inbound = InboundGroupSession(key.session.session_key, "", "", room)
        await self._host.store.run(keep_key, self._own, key.made_at, self._own.user, inbound)
        self._keys.put(room, key)
        return key

    async def _share(self, room: str, key: _RoomKey, devices: set[Device]) -> None:
        now = self._host.now()
        lacking = devices - (key.reached if now >= key.retry_at else key.offered)
        if not lacking:
            return
        key.offered |= lacking
        key.retry_at = 0
        session = key.session
        content = {"algorithm": MEGOLM, "room_id": room, "session_id": session.id, "session_key": session.session_key}
        key.reached |= await self._peers.send(lacking, "m.room_key", content)
        if not key.reached:
            raise PlatformError("no device in the encrypted room can be given its key yet")
        key.retry_at = now + _RETRY_SECONDS

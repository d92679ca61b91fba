"""Other people's devices: which there are, and sending them encrypted messages."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import batched

from sixgate.channels.kit import PlatformError
from sixgate.channels.matrix.api import Api, path
from sixgate.channels.matrix.encryption.device import ONE_TIME_KEY
from sixgate.channels.matrix.encryption.machine import MALFORMED, Device, Machine, OwnDevice
from sixgate.channels.matrix.wire import Json
from sixgate.gateway import Cache, Host, Sql

_DEVICES_AT_ONCE = 20  # few enough that one operation does not hold up the store
_USERS_AT_ONCE = 250
_REMEMBERED = 50_000
_DEVICE_LIST_SECONDS = 3600


class Peers:
    """Knows users' devices, and reaches them through Olm."""

    def __init__(self, host: Host, api: Api, own: OwnDevice) -> None:
        self._host = host
        self._api = api
        self._own = own
        self._devices: Cache[str, list[Device]] = Cache(_REMEMBERED, seconds=_DEVICE_LIST_SECONDS)
        self._changes = 0
        # A session from before this start may come from a backup, and the other side may have moved on from it.
        self._with_new_session: Cache[Device, bool] = Cache(_REMEMBERED)

    def forget(self, users: Iterable[str]) -> None:
        """These users' devices have changed."""
        for user in users:
            self._devices.pop(user)
            self._changes += 1

    async def devices_of(self, users: Collection[str]) -> set[Device]:
        """Their devices that can take keys, without the bot's own."""
        known: dict[str, list[Device]] = {}
        for user in users:
            with suppress(KeyError):
                known[user] = self._devices[user]
        for batch in batched([user for user in users if user not in known], _USERS_AT_ONCE, strict=False):
            known |= await self._look_up(batch)
        found = {device for devices in known.values() for device in devices}
        if not found and len(known) < len(users):
            raise PlatformError("the homeserver cannot reach the servers of the room's members")
        return found

    async def send(self, devices: Iterable[Device], kind: str, content: Json) -> set[Device]:
        """Send each device a message. Returns those that could be reached."""
        reached: set[Device] = set()
        for batch in batched(sorted(devices), _DEVICES_AT_ONCE, strict=False):
            keys = await self._claim([device for device in batch if not self._with_new_session.get(device)])
            now = self._host.now()
            sealed = await self._host.store.run(_seal, self._own, now, batch, keys, kind, content, sync=True)
            messages: defaultdict[str, Json] = defaultdict(dict)
            for device, message in sealed.items():
                messages[device.user][device.id] = message
            if messages:
                await self.send_as_is("m.room.encrypted", messages)
            for device in keys.keys() & sealed.keys():
                self._with_new_session.put(device, True)
            reached.update(sealed)
            # These had a session, which was erased with their person.
            erased = [device for device in batch if device not in sealed and self._with_new_session.get(device)]
            for device in erased:
                self._with_new_session.pop(device)
            if erased:
                reached |= await self.send(erased, kind, content)
        return reached

    async def send_as_is(self, kind: str, messages: dict[str, Json]) -> None:
        """Send to-device events, given by user and device."""
        await self._api.call(
            "PUT", path("v3", "sendToDevice", kind, secrets.token_hex(16)), dict, {"messages": messages}
        )

    async def renew(self, user: str, curve25519: str) -> None:
        """Start a new session with a device whose messages cannot be decrypted. It uses that one from then on."""
        for device in await self.devices_of([user]):
            if device.curve25519 == curve25519:
                self._with_new_session.pop(device)
                await self.send([device], "m.dummy", {})

    async def _look_up(self, users: Sequence[str]) -> dict[str, list[Device]]:
        changes = self._changes
        answer = await self._api.call("POST", "v3/keys/query", dict, {"device_keys": {user: [] for user in users}})
        found: dict[str, list[Device]] = {
            user: [] for user in users if user.partition(":")[2] not in answer.get("failures", {})
        }
        listed = [
            (user, id, keys)
            for user in found
            for id, keys in answer.get("device_keys", {}).get(user, {}).items()
            if (user, id) != (self._own.user, self._own.id)
        ]
        for batch in batched(listed, _DEVICES_AT_ONCE, strict=False):
            for device in await self._host.store.run(_genuine, self._own, batch):
                found[device.user].append(device)
        if changes == self._changes:  # or else the answer may be out of date already
            for user, devices in found.items():
                self._devices.put(user, devices)
        return found

    async def _claim(self, devices: Sequence[Device]) -> dict[Device, Json]:
        if not devices:
            return {}
        wanted: defaultdict[str, Json] = defaultdict(dict)
        for device in devices:
            wanted[device.user][device.id] = ONE_TIME_KEY
        claimed = (await self._api.call("POST", "v3/keys/claim", dict, {"one_time_keys": wanted})).get(
            "one_time_keys", {}
        )
        return {device: key for device in devices for key in claimed.get(device.user, {}).get(device.id, {}).values()}


def _genuine(sql: Sql, own: OwnDevice, listed: Sequence[tuple[str, str, Json]]) -> list[Device]:
    machine = Machine(sql, own, 0)
    devices = []
    for user, id, signed in listed:
        with suppress(*MALFORMED):
            device = Device(user, id, str(signed["keys"][f"curve25519:{id}"]), str(signed["keys"][f"ed25519:{id}"]))
            if (signed["user_id"], signed["device_id"]) == (user, id) and machine.is_signed(signed, device):
                devices.append(device)
    return devices


def _seal(
    sql: Sql, own: OwnDevice, now: float, devices: Sequence[Device], keys: dict[Device, Json], kind: str, content: Json
) -> dict[Device, Json]:
    machine = Machine(sql, own, now)
    sealed = {device: machine.seal(device, keys.get(device), kind, content) for device in devices}
    return {device: message for device, message in sealed.items() if message}

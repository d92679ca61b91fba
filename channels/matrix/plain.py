"""What the channel asks of end-to-end encryption, and what it does when that is not installed."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Protocol

from sixgate.channels.kit import PlatformError
from sixgate.channels.matrix.api import Api
from sixgate.channels.matrix.encryption.tables import declare_tables
from sixgate.channels.matrix.rooms import Room
from sixgate.channels.matrix.wire import Account, Event, Json, Sync
from sixgate.gateway import Host, Refused, notice
lazy from sixgate.channels.matrix.encryption.service import NioEncryption

MISSING = "a room is encrypted, which needs the `matrix` extra; install `sixgate[matrix]` and restart"


class Undecryptable(Refused):
    """An event cannot be decrypted. The text is a notice for its sender."""


class Encryption(Protocol):
    """The bot's device and its keys. Calls may raise `PlatformError`, `HttpError` or `StoreError`, and are retried."""

    available: bool
    """Whether encrypted rooms can be served."""

    async def open(self, account: Account) -> None:
        """Called at each login, before all else. `doctor` logs in too, perhaps beside a running daemon."""

    async def close(self) -> None:
        """Release what `open` took, even if it failed."""

    async def start(self) -> None:
        """Publish the device's keys, before syncing begins. Raises `FatalError` if the device has others."""

    def forget(self, person: str) -> None:
        """Hear that a person's keys were erased, or that anyone's may have been if `person` is empty."""

    async def hold(self, room: Room, event: Event) -> Event | None:
        """A new event, decrypted if it can be; or None if it is stored until its key comes."""

    async def due(self) -> Sequence[tuple[str, Sequence[Event]]]:
        """By room, the held events that can now be read or have waited long enough."""

    async def release(self, events: Sequence[Event]) -> None:
        """Stop holding events that were due and have been handed on."""

    async def take_sync(self, sync: Sync) -> None:
        """Take the to-device events, device lists and key counts, before the response's rooms are read.

        Store what must last, since the next request confirms it. After a failure the same events come again.
        """

    async def decrypt(self, room: Room, event: Event) -> Event:
        """The event with its true `type` and `content`, or raise `Undecryptable`. One event may be asked for again."""

    async def encrypt(self, room: Room, type: str, content: Json) -> Json:
        """The content of an `m.room.encrypted` event that `room.readers` can read. The caller adds `m.relates_to`."""

    async def encrypt_file(self, data: bytes) -> tuple[bytes, Json]:
        """The bytes to upload, and the `file` of the message, still without its `url`."""

    async def decrypt_file(self, data: bytes, file: Json) -> bytes:
        """Decrypt a download with its message's `file`, or raise `Refused` as `Channel.download` does."""

    async def diagnose(self) -> Sequence[str]:
        """What `doctor` should report."""


class Plain:
    """Stands where encryption is not installed. It refuses, so that no reply goes to an encrypted room in the clear."""

    available = False

    async def open(self, account: Account) -> None:
        pass

    async def close(self) -> None:
        pass

    async def start(self) -> None:
        pass

    def forget(self, person: str) -> None:
        pass

    async def hold(self, room: Room, event: Event) -> Event | None:
        return event

    async def due(self) -> Sequence[tuple[str, Sequence[Event]]]:
        return ()

    async def release(self, events: Sequence[Event]) -> None:
        pass

    async def take_sync(self, sync: Sync) -> None:
        pass

    async def decrypt(self, room: Room, event: Event) -> Event:
        raise Undecryptable(
            notice(
                "I cannot read encrypted messages until my operator installs `sixgate[matrix]`. "
                "Until then, please write to me in a room without encryption."
            )
        )

    async def encrypt(self, room: Room, type: str, content: Json) -> Json:
        raise PlatformError(MISSING, permanent=True)

    async def encrypt_file(self, data: bytes) -> tuple[bytes, Json]:
        raise PlatformError(MISSING, permanent=True)

    async def decrypt_file(self, data: bytes, file: Json) -> bytes:
        raise Refused(notice("it is encrypted"))

    async def diagnose(self) -> Sequence[str]:
        return ()


def encryption_for(name: str, host: Host, api: Api) -> Encryption:
    """The encryption of the channel `name`. It is called while the channel is built, so it can declare tables."""
    declare_tables(host)  # even without the extra, so that a backup, a move or an erasure reaches the keys
    if not (find_spec("nio") and find_spec("vodozemac")):
        return Plain()
    return NioEncryption(host, api)

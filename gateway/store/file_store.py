"""`host.sessions.files`: moving files into and out of the store, a part at a time."""

from collections.abc import AsyncGenerator, Callable, Sequence
from math import inf

import trio
from msgspec import structs

from sixgate.gateway.store import files
from sixgate.gateway.store.database import Database
from sixgate.gateway.store.files import PART_BYTES, Use
from sixgate.gateway.values.history import Image, Message, StoredFile, StoredImage, UserMessage

_UPLOAD_SECONDS = 3600


class FileStore:
    """The stored files. History has only references to its images, which `with_images` turns back into images."""

    def __init__(self, store: Database, now: Callable[[], float]) -> None:
        self._store = store
        self._now = now

    def upload(self, session: int) -> Use:
        """Keeps files for a while, until the exchange that they are for has been stored."""
        return Use("upload", session, int(self._now()) + _UPLOAD_SECONDS)

    async def write(self, owner: str, data: bytes, use: Use) -> StoredFile:
        """Store a file, unless its owner has it already. Like any write to the store, `/stop` does not cut it short."""
        with trio.CancelScope(shield=True):
            digest = await trio.to_thread.run_sync(files.digest, data)
        id, parts = await self._store.persist(files.begin, owner, digest, len(data), use)
        for start in range(parts * PART_BYTES, len(data), PART_BYTES):
            part = data[start : start + PART_BYTES]
            await self._store.run_bulk(files.write_part, owner, id, start // PART_BYTES, part)
        return StoredFile(id, len(data))

    async def read(self, file: StoredFile) -> bytes | None:
        """None if it has been erased."""
        parts = []
        for start in range(0, file.size, PART_BYTES):
            part = await self._store.persist(files.read_part, file.id, start // PART_BYTES)
            if part is None:
                return None
            parts.append(part)
        if len(parts) <= 1:
            return b"".join(parts)
        return await trio.to_thread.run_sync(b"".join, parts)  # a large join lets go of the interpreter's lock

    async def parts(self, file: StoredFile) -> AsyncGenerator[bytes]:
        """A file a part at a time, for one too large to hold. Parts that have been erased are empty."""
        for number in range(files.part_count(file.size)):
            part = await self._store.run(files.read_part, file.id, number)
            yield part or b""

    async def owned_by(self, person: str) -> list[StoredFile]:
        """The files that a person sent or was sent."""
        return await self._store.run(files.owned_by, person)

    async def with_references(self, messages: Sequence[Message], owner: str, use: Use) -> tuple[Message, ...]:
        """The messages as history keeps them: each image is stored, and replaced by a reference."""
        kept = list(messages)
        for position, message in enumerate(messages):
            if type(message) is UserMessage and message.images:
                written = [await self.write(owner, image.data, use) for image in message.images]
                kept[position] = message.referring_to(written)
        return tuple(kept)

    async def with_images(self, messages: Sequence[Message], max_bytes: float = inf) -> list[Message]:
        """The messages with their images whole, the newest first up to `max_bytes`. A note stands for any other."""
        whole = list(messages)
        for position in reversed(range(len(whole))):
            message = whole[position]
            if type(message) is not UserMessage or not message.stored_images:
                continue
            loaded: list[Image | str] = []
            for stored in reversed(message.stored_images):
                max_bytes -= stored.file.size
                loaded.insert(0, await self._image(stored) if max_bytes >= 0 else "only the latest images are shown")
            whole[position] = _filled(message, loaded)
        return whole

    async def _image(self, stored: StoredImage) -> Image | str:
        data = await self.read(stored.file)
        return "it has been erased" if data is None else Image(stored.media_type, data, stored.author)

    async def forget(self, person: str) -> None:
        """Erase every file that a person sent or was sent."""
        await self._store.run(files.retire_all_of, person, sync=True)
        await self.delete_retired()

    async def delete_images(self, person: str, until: float) -> list[int]:
        """Delete the images that a person last sent no later than a time, and return their sizes. The text stays."""
        sizes = []
        while batch := await self._store.run_bulk(files.retire_images, person, until, self._now()):
            sizes += batch
        await self.delete_retired()
        return sizes

    async def delete_unused(self) -> None:
        """Delete the files that no exchange, turn or reply refers to any more."""
        after = await self._store.persist(files.retire_unused, "", self._now())
        while after:
            after = await self._store.persist(files.retire_unused, after, self._now())
        await self.delete_retired()

    async def delete_retired(self) -> None:
        """Delete the files that are already known to be unused."""
        while await self._store.run_bulk(files.delete_retired):
            await trio.lowlevel.checkpoint()


def without_stored_images(messages: Sequence[Message], reason: str) -> list[Message]:
    """The messages with a note that gives the reason in place of each stored image."""
    return [
        _filled(each, [reason] * len(each.stored_images)) if type(each) is UserMessage and each.stored_images else each
        for each in messages
    ]


def _filled(message: UserMessage, loaded: Sequence[Image | str]) -> UserMessage:
    """For each stored image, `loaded` has the image or why it is left out."""
    notes = [f"[An image is left out here: {each}.]" for each in loaded if isinstance(each, str)]
    images = [each for each in loaded if isinstance(each, Image)]
    text = "\n".join(filter(None, [message.text, *notes]))
    return structs.replace(message, text=text, images=(*images, *message.images), stored_images=())

"""Reading a whole HTTP body."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import aiohttp


async def read_whole(content: aiohttp.StreamReader, max_bytes: int) -> bytes | None:
    """None if it is longer than that."""
    chunks = []
    size = 0
    while chunk := await content.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > max_bytes:
            return None
    # A large join lets go of the interpreter's lock. Growing a bytearray, as aiohttp's own `read` does, holds it.
    return b"".join(chunks)

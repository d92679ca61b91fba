"""Reading a whole HTTP body."""

import asyncio
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import aiohttp

# Past this size a body is read at a set pace, since a fast sender could otherwise fill the thread that all calls share.
_LARGE_BYTES = 2**20
_BYTES_A_SECOND = 50 * 2**20


async def read_whole(content: aiohttp.StreamReader, max_bytes: int) -> bytes | None:
    """None if it is longer than that."""
    chunks = []
    size = 0
    while chunk := await content.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > max_bytes:
            return None
        if size > _LARGE_BYTES:
            await asyncio.sleep(len(chunk) / _BYTES_A_SECOND)
    # A large join lets go of the interpreter's lock. Growing a bytearray, as aiohttp's own `read` does, holds it.
    return b"".join(chunks)

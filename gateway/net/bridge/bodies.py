"""Reading whole HTTP bodies."""

import asyncio
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import aiohttp

# Past this size bodies are read at a set pace, since fast senders could otherwise fill the thread that all calls share.
_LARGE_BYTES = 2**20
_BYTES_A_SECOND = 50 * 2**20


class BodyReader:
    """Reads bodies on one asyncio loop. The large ones take turns, a chunk at a time, to share one pace."""

    def __init__(self) -> None:
        self._busy_until = 0.0

    async def read_whole(self, content: aiohttp.StreamReader, max_bytes: int) -> bytes | None:
        """None if it is longer than that."""
        chunks = []
        size = 0
        while chunk := await content.readany():
            chunks.append(chunk)
            size += len(chunk)
            if size > max_bytes:
                return None
            if size > _LARGE_BYTES:
                now = time.monotonic()
                self._busy_until = max(self._busy_until, now) + len(chunk) / _BYTES_A_SECOND
                await asyncio.sleep(self._busy_until - now)
        # A large join lets go of the interpreter's lock. Growing a bytearray, as aiohttp's own `read` does, holds it.
        return b"".join(chunks)

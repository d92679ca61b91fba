"""Writing a person's data as ZIP archives."""

import io
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import IO
lazy import zipfile

import trio

from sixgate.gateway import Host
from sixgate.plugins.export.pieces import pieces

_HEADER_BYTES = 200  # of each entry, without its name, which is written twice
_FILLED = 0.99  # data that does not compress grows a little


class Archive:
    """Writes pieces to a ZIP file."""

    def __init__(self, file: IO[bytes]) -> None:
        self.size = 0
        """Without compression, so the archive is no larger."""
        self._zip = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED)
        self._entry: IO[bytes] | None = None
        self._name = ""

    def add(self, name: str, data: bytes) -> None:
        """Append to the file of this name if it was the last one written, or else start it."""
        if self._entry is None or name != self._name:
            if self._entry:
                self._entry.close()
            self._entry = self._zip.open(name, "w", force_zip64=True)
            self._name = name
            self.size += _overhead(name)
        self._entry.write(data)
        self.size += len(data)

    def close(self) -> None:
        """Finish the archive. The file stays open."""
        if self._entry:
            self._entry.close()
        self._zip.close()


def _overhead(name: str) -> int:
    return _HEADER_BYTES + 2 * len(name.encode())


async def archives(host: Host, person: str, max_bytes: int) -> AsyncGenerator[bytes]:
    """Archives that each open alone. A file too large for one goes on in the next as `NAME.2`, and so on."""
    room = max_bytes * _FILLED
    buffer = io.BytesIO()
    archive = Archive(buffer)
    name = ""
    section = 1
    try:
        async with aclosing(pieces(host, person)) as all_pieces:
            async for piece in all_pieces:
                starts_file = piece.name != name
                name = piece.name
                section = 1 if starts_file else section
                needed = max(len(piece.data), piece.file_size if starts_file else 0) + _overhead(name)
                if archive.size and archive.size + needed > room:
                    archive.close()
                    yield buffer.getvalue()
                    buffer = io.BytesIO()
                    archive = Archive(buffer)
                    section = 1 if starts_file else section + 1
                await trio.to_thread.run_sync(archive.add, name if section == 1 else f"{name}.{section}", piece.data)
    finally:
        archive.close()
    if archive.size:
        yield buffer.getvalue()

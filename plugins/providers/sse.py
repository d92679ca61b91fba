"""Server-sent events, and the JSON that they carry."""

import re

import msgspec

from sixgate.gateway import ModelError

MAX_EVENT_BYTES = 16 * 2**20

_DATA_LINE = re.compile(rb"\ndata:(.*)")
# Escaped backslashes and whole pairs are matched first, so that only a lone surrogate reaches the group.
_ESCAPE = re.compile(r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


class SseParser:
    """Turns bytes, however they are cut up, into the data lines of whole events.

    Every protocol here repeats an event's name inside its JSON, so the other fields are dropped.
    """

    def __init__(self) -> None:
        self._pending = bytearray()
        self._after_cr = False

    def feed(self, received: bytes) -> list[bytes]:
        if self._after_cr:
            received = received.removeprefix(b"\n")
        self._after_cr = received.endswith(b"\r")
        if b"\r" in received:
            received = received.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        searched = max(len(self._pending) - 1, 0)
        self._pending += received
        end = self._pending.rfind(b"\n\n", searched) + 1
        lines = self._take(end) if end else []
        if len(self._pending) > MAX_EVENT_BYTES:
            raise ModelError("broken", f"an event is longer than {MAX_EVENT_BYTES:,} bytes")
        return lines

    def close(self) -> list[bytes]:
        """Some servers leave out the last blank line. If the event was cut short instead, its JSON shows it."""
        return self._take(len(self._pending))

    def _take(self, end: int) -> list[bytes]:
        events = bytes(self._pending[:end])
        del self._pending[:end]
        return _DATA_LINE.findall(b"\n" + events.removeprefix(b"\xef\xbb\xbf"))


def decode_all[T](decoder: msgspec.json.Decoder[T], lines: list[bytes]) -> list[T]:
    """Decode a batch in one call. A value may span lines."""
    data = b"\n".join(lines)
    try:
        return decoder.decode_lines(data)
    except ValueError, RecursionError:
        mended = without_lone_surrogates(data.decode(errors="replace"))
    try:
        return decoder.decode_lines(mended)
    except (ValueError, RecursionError) as error:
        raise ModelError("broken", f"the answer is malformed: {error}") from None


def without_lone_surrogates(json: str) -> str:
    """JSON's grammar allows half a surrogate pair as an escape, but no strict decoder takes one."""
    return _ESCAPE.sub(lambda escape: "\\ufffd" if escape[1] else escape[0], json)

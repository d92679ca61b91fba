"""From bytes to text, however Windows or Excel saved it."""

from contextlib import suppress

lazy import chardet

from sixgate.gateway import Unreadable

_SHORT_BYTES = 1000


def decode(data: bytes, declared: str = "") -> str:
    """The text in the charset that a server or an e-mail `declared`, or else in the one that the bytes show."""
    with suppress(LookupError, UnicodeError):  # none was declared, or one that does not exist
        return with_unix_line_ends(data.decode(declared, "replace").removeprefix("\ufeff"))
    encoding = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1, prefer_superset=True
    )["encoding"]
    if not encoding:
        raise Unreadable("it is neither text nor a kind of document that I know")
    return with_unix_line_ends(data.decode(encoding, "replace"))


def is_guesswork(data: bytes) -> bool:
    """Whether a text is in some code page, and too short to tell surely which."""
    if len(data) > _SHORT_BYTES or b"\0" in data or b"charset" in data.lower():
        return False
    try:
        data.decode()
    except UnicodeDecodeError:
        return True
    return False


def with_unix_line_ends(text: str) -> str:
    """The text with each CRLF and each lone CR as a line feed."""
    return text.replace("\r\n", "\n").replace("\r", "\n")

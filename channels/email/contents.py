"""A mail's body as text, and its files."""

import mimetypes
import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart

from msgspec import Struct
lazy from bs4 import BeautifulSoup
lazy from markdownify import MarkdownConverter

from sixgate.channels.email.headers import one_line
from sixgate.channels.kit import forward_label
from sixgate.gateway import File

_LONGEST_HTML = 2_000_000
_SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


class Contents(Struct, kw_only=True):
    """What a mail holds."""

    text: str = ""
    files: list[File] = []
    enclosed: list[str] = []
    """The text of each mail that is attached to this one."""
    unreadable: str = ""
    """What kind of mail it is, if it cannot be read."""


def read(raw: bytes) -> Contents:
    """Parse a whole mail. This blocks, and gives the same files in the same order each time."""
    mail = message_from_bytes(raw, policy=policy.default)
    if mail.get_content_type() in _ENCRYPTED:
        return Contents(unreadable="encrypted mail")
    return _contents(mail)


def _contents(mail: MIMEPart) -> Contents:
    contents = Contents()
    texts = []
    for part in _parts(mail):
        if part.get_content_type() == "message/rfc822":
            inner = part.get_content()
            held = _contents(inner)
            heading = f"{forward_label(str(inner['From'] or ''))}\nSubject: {one_line(str(inner['Subject'] or ''))}"
            contents.enclosed += [f"{heading}\n\n{held.text}", *held.enclosed]
            contents.files += held.files
        elif _is_body(part):
            texts.append(_text(part))
        elif part.get_content_type() not in _SIGNATURES:
            contents.files.append(_file(part))
    contents.text = "\n\n".join(filter(None, texts))
    return contents


def _parts(part: MIMEPart) -> Iterator[MIMEPart]:
    """Each part that is no mere container. Of a text in several forms, only the plainest that says anything."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    leaves = [leaf for child in part.iter_parts() for leaf in _parts(child)]
    if part.get_content_subtype() == "alternative":
        has_plain = any(leaf.get_content_type() == "text/plain" and _bytes(leaf).strip() for leaf in leaves)
        leaves = [leaf for leaf in leaves if not (has_plain and _is_body(leaf) and _is_html(leaf))]
    yield from leaves


def _is_body(part: MIMEPart) -> bool:
    # A container whose boundary is missing is not taken apart, and is read as it stands.
    is_text = part.get_content_type() in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    return is_text and not (part.is_attachment() or part.get_filename())


def _is_html(part: MIMEPart) -> bool:
    return part.get_content_type() == "text/html"


def _bytes(part: MIMEPart) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _file(part: MIMEPart) -> File:
    name = one_line(part.get_filename() or "")
    media_type = part.get_content_type()
    if media_type == "application/octet-stream":
        media_type = mimetypes.guess_file_type(name)[0] or media_type
    return File(name, media_type, _bytes(part))


def _text(part: MIMEPart) -> str:
    charset = part.get_content_charset("utf-8")
    try:
        text = _bytes(part).decode("utf-8" if charset == "us-ascii" else charset, errors="replace")
    except LookupError:
        text = _bytes(part).decode(errors="replace")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\0", "")
    if _is_html(part):
        text = from_html(text)
    elif str(part.get_param("format")).lower() == "flowed":
        text = _unflowed(text, delete_space=str(part.get_param("delsp")).lower() == "yes")
    return text.strip()


def _unflowed(text: str, *, delete_space: bool) -> str:
    """Join the lines that the sender's program wrapped, which end in a space (RFC 3676)."""
    pieces = []
    open_depth = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        words = line[depth:].removeprefix(" ")
        if depth != open_depth or words == "-- ":
            pieces.append(f"\n{'>' * depth} " if depth else "\n")
        flows = words.endswith(" ") and words != "-- "
        pieces.append(words[:-1] if flows and delete_space else words)
        open_depth = depth if flows else None
    return "".join(pieces)


def from_html(html: str) -> str:
    """Markdown, in which a quotation has the same `>` as in a plain mail."""
    if len(html) > _LONGEST_HTML:
        raise ValueError("its HTML is too long")
    soup = BeautifulSoup(html, "html.parser")
    for unwanted in soup.select("title, style, script, .gmail_signature, .moz-signature"):
        unwanted.extract()
    converter = MarkdownConverter(
        heading_style="atx", escape_asterisks=False, escape_underscores=False, strip=["b", "strong", "img", "hr"]
    )
    lines = converter.convert_soup(soup).replace("\xa0", " ").split("\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines))

"""E-mail, and web pages that were saved as a single file."""

from email.message import Message
from typing import cast
lazy import email.policy

from sixgate.plugins.documents.decoding import decode
from sixgate.plugins.documents.document import Document, Source
from sixgate.plugins.documents.pages import html_text

_HEADERS = ("From", "To", "Cc", "Date")


def read_mail(source: Source) -> Document:
    """The subject, the people, the date and the body. Attached files are only named."""
    message = email.message_from_bytes(source.data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default)
    parts = [f"# {message['Subject']}" if message["Subject"] else ""]
    parts.append("\n".join(f"{name}: {message[name]}" for name in _HEADERS if message[name]))
    # The plain version often lacks the tables and the links' targets.
    if (body := message.get_body(("html", "plain"))) is not None:
        text = decode(cast(bytes, body.get_payload(decode=True)), body.get_content_charset(""))
        is_html = body.get_content_subtype() == "html"
        parts.append(html_text(text, source.invisible_text, _stylesheets(message)) if is_html else text.strip())
    attached = [part for part in message.walk() if part.get_filename() or part.get_content_maintype() == "message"]
    names = ", ".join(" ".join(part.get_filename("a message").split())[:100] for part in attached[:20])
    remarks = (f"the files attached to it were not read ({names})",) if attached else ()
    return Document("\n\n".join(filter(None, parts)), remarks=remarks)


def _stylesheets(message: Message) -> dict[str, str]:
    """Those that were saved with a web page, by file name."""
    sheets = {}
    for part in message.walk():
        if part.get_content_type() == "text/css":
            name = str(part.get("Content-Location", "")).rpartition("/")[2]
            sheets[name] = cast(bytes, part.get_payload(decode=True)).decode("utf-8-sig", "replace")
    return sheets

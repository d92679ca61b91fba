"""The text of a document, for attachments, knowledge folders and fetched files alike."""

import io
import os
import pickle
import resource
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from sixgate.gateway.errors import SixgateError
from sixgate.gateway.text import valid_unicode

MAX_PDF_PAGES = 2000
PARSE_SECONDS = 25
_PARSE_BYTES = 2**30
_CHILDREN = threading.Semaphore(2)


class Unreadable(SixgateError):
    """Its text completes the sentence "cannot read this file: …"."""


def document_text(data: bytes, *, limit: int) -> str:
    """The first `limit` characters of a PDF or of UTF-8 text. A PDF takes a while, so call this in a thread."""
    if data.startswith(b"%PDF-"):
        return parsed_apart(_pdf_text, data, limit)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Unreadable("it is neither a PDF nor UTF-8 text")
    return text.replace("\r\n", "\n")[:limit]


def parsed_apart(parse: Callable[..., str], *arguments: object) -> str:
    """Run a module's function in a child with little time and memory. Blocks, so call it in a thread.

    A small PDF or web page can be made to keep its parser busy for hours, which no thread could be stopped from.
    """
    program = "from sixgate.gateway.documents import _serve; _serve()"
    with _CHILDREN:
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-c", program],
                input=pickle.dumps((parse, arguments)),
                env={"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                capture_output=True,
                timeout=PARSE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise Unreadable("it takes too long to read") from None
    text = done.stdout.decode(errors="replace")
    if done.returncode:
        raise Unreadable(text or "it is too complex to read")
    return text


def _serve() -> None:
    for kind, most in ((resource.RLIMIT_AS, _PARSE_BYTES), (resource.RLIMIT_CPU, 2 * PARSE_SECONDS)):
        with suppress(ValueError, OSError):  # macOS has no limit on address space
            resource.setrlimit(kind, (most, most))
    parse, arguments = pickle.load(sys.stdin.buffer)
    try:
        sys.stdout.buffer.write(parse(*arguments).encode(errors="replace"))
    except Unreadable as error:
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(1)


def _pdf_text(data: bytes, limit: int) -> str:
    import pypdf

    pages, size = [], 0
    try:
        for page in pypdf.PdfReader(io.BytesIO(data)).pages[:MAX_PDF_PAGES]:
            pages.append(page.extract_text())
            if (size := size + len(pages[-1])) >= limit:
                break
    except Exception as error:  # a damaged file can raise nearly anything
        raise Unreadable("the PDF is damaged or needs a password") from error
    if not (text := "\n\n".join(pages).strip()):
        raise Unreadable("the PDF has no text, only images")
    return valid_unicode(text[:limit])

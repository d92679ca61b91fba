"""Small decisions about text that several parts share."""

import functools
import json
import re
import string
import time
from collections.abc import Iterable, Sequence
lazy import difflib
lazy import unicodedata

from sixgate.gateway.values.notices import notice

_PROSE = (string.ascii_letters + " ").encode()
_NORMALIZED_AT_ONCE = 256  # characters


@functools.lru_cache(maxsize=8)  # a turn asks about its prompt and its message several times
def estimate_tokens(text: str) -> int:
    """A guess that errs high, since budgets and windows must hold without the model's own tokenizer.

    English runs at over four letters to a token, while digits, punctuation and other scripts cost far more.
    """
    encoded = text.encode(errors="replace")
    other = len(encoded.translate(None, _PROSE))
    multibyte = len(encoded) - len(text)
    return int((len(encoded) - other) * 0.28 + other * 0.9 - multibyte * 0.7) + 1


def valid_unicode(text: str) -> str:
    """Replace lone surrogates, which no store or provider takes."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def normalized(text: str, *, without: re.Pattern[str]) -> str:
    """Unicode's NFKC at a cost in proportion to the length, less what `without` matches in the decomposed text.

    Sorting a run of accents takes quadratic time, so it goes piece by piece. Two Arabic ligatures that each stand for
    a whole phrase are left out.
    """
    text = text.replace("\ufdfa", " ").replace("\ufdfb", " ")
    starts = range(0, len(text), _NORMALIZED_AT_ONCE)
    pieces = (unicodedata.normalize("NFKD", text[start : start + _NORMALIZED_AT_ONCE]) for start in starts)
    return "".join(unicodedata.normalize("NFC", without.sub("", piece)) for piece in pieces)


def clip(text: str, limit: int) -> str:
    """Cut the middle out of a long text: output tends to matter most at its start and its end."""
    if len(text) <= limit:
        return text
    head, tail = limit - limit // 3, limit // 3
    return f"{text[:head]}\n[… {len(text) - limit:,} characters left out …]\n{text[len(text) - tail :]}"


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """The second half of an error about an unknown name."""
    names = sorted(known)
    if close := difflib.get_close_matches(wrong, names, n=1):
        closest = close[0]
        return notice(t"did you mean `{closest}`?")
    choices = ", ".join(f"`{name}`" for name in names)
    return notice(t"the choices are {choices}") if names else notice("none is defined")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns for a terminal, with one line to a row."""
    lines = [[" ".join(str(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)


def moment(at: float) -> str:
    """A Unix time as people read it, in UTC."""
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(at))


def child_key(parent: str, name: object) -> str:
    """The dotted key as TOML writes it."""
    shown = str(name) if re.fullmatch(r"[\w-]+", str(name)) else json.dumps(name, ensure_ascii=False)
    return f"{parent}.{shown}" if parent else shown


def folded(text: str) -> str:
    """The form in which texts are compared for a search, so that letter case makes no difference."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()

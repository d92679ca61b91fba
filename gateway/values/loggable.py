"""Describing an error for the log, which no erasure reaches, without a person's words or their files' names."""

import logging

from sixgate.gateway.values.errors import SixgateError
from sixgate.gateway.values.notices import Notice, Phrase, notice_of

_ABOUT_CODE = (AttributeError, ImportError, NameError)


def is_debugging() -> bool:
    """Whether the operator has asked for a log with every detail, people's words included."""
    return logging.getLogger("sixgate").isEnabledFor(logging.DEBUG)


def loggable(error: BaseException) -> str:
    """An error's type, and as much of its text as cannot have come from a user. At the level `debug`, all of it."""
    if isinstance(error, SixgateError) and not error.may_quote_user:
        return str(error)
    return ": ".join(filter(None, (type(error).__name__, _detail(error))))


def _detail(error: BaseException) -> str:
    if is_debugging() or isinstance(error, _ABOUT_CODE):
        return str(error)
    if isinstance(error, OSError):
        return error.strerror or ""
    text = notice_of(error) if isinstance(error, SixgateError) else ""
    if isinstance(text, Notice):
        return " ".join(dict.fromkeys(_wordings(text)))
    return ""


def _wordings(text: Notice) -> list[str]:
    """Its sentences as the catalogue has them, with their placeholders unfilled."""
    wordings = []
    for part in text.parts:
        if isinstance(part, Phrase):
            wordings.append(part.english)
        elif isinstance(part, Notice):
            wordings += _wordings(part)
    return wordings

"""Keeps a model's text from steering the terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")
_CONTROL_PICTURES = 0x2400


def harmless(text: str) -> str:
    """Show each control character, but for tabs and line ends, as one visible character: ESC becomes ␛."""
    return _CONTROL.sub(lambda found: chr(_CONTROL_PICTURES + ord(found[0])) if found[0] < " " else "\ufffd", text)

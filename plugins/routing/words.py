"""The part of a message that the classifier and the learner read."""

import re

# Chinese, Japanese and Thai have no spaces, and two of their characters say about as much as a word.
_WORD = r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|[^\W\u0e00-\u0e7f\u3040-\u9fff]+|[^\w\s]"
_ASCII_WORD = re.compile(r"\w+|[^\w\s]", re.ASCII)
_HEAD, _TAIL = 1200, 600


def sample(text: str) -> str:
    """A request stands before or after what was pasted with it."""
    return (text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]} {text[-_TAIL:]}").lower()


def words_of(sampled: str) -> list[str]:
    """Each mark of punctuation is one too."""
    return _ASCII_WORD.findall(sampled) if sampled.isascii() else re.findall(_WORD, sampled)

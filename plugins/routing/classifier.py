"""Task type and difficulty, from a message's shape and a few words."""

import re

from sixgate.gateway import Classification, Turn
from sixgate.plugins.routing.cues import cues
from sixgate.plugins.routing.words import sample, words_of

_CODE = re.compile(r"```|\w\([^\n()]{0,80}\) ?[:;{]|traceback \(|[=!]=|=>|#include|\bselect .{1,80} from ")
_MATH = re.compile(r"[\d)] ?[+*^=×÷] ?[\d(a-z]|\d[a-z] ?[-+=]|[∫∑√∀∃≤≥]|\\(?:frac|sum|int)")
_BASE = {"chat": 0.1, "rewrite": 0.15, "writing": 0.3, "analysis": 0.4, "math": 0.4, "code": 0.45}
_REQUEST = 200  # characters at either end, where a long message says what it wants
_FOLLOW_UP = 4  # words


class HeuristicClassifier:
    tasks = tuple(_BASE)

    async def classify(self, turn: Turn) -> Classification:
        own, size = _classified(turn.text)
        earlier = turn.conversation.exchanges
        if size <= _FOLLOW_UP and earlier and (own.task != "chat" or turn.text.rstrip().endswith(("?", "？", "؟"))):
            before, _ = _classified(earlier[-1].messages[0].text)  # "why?" is as hard as what it is about
            return max(own, before, key=lambda each: each.difficulty)
        return own


def _classified(message: str) -> tuple[Classification, int]:
    """With the count of different words, which is the size that matters: repeating something makes it no harder."""
    text = sample(message)
    words = set(words_of(text))
    size, numbers = sum(map(str.isalnum, words)), sum(map(str.isdigit, words))
    if len(text) <= 2 * _REQUEST:
        found = cues(text, words)
    else:
        request = f"{text[:_REQUEST]} {text[-_REQUEST:]}"
        found = cues(request, words_of(request))
    if "rewrite" in found:  # as easy for a long text as for a short one
        return Classification("rewrite", _BASE["rewrite"] + min(size, 200) / 1000), size
    if "code" in found or _CODE.search(text):
        task = "code"
    elif "math" in found or _MATH.search(text) or (numbers >= 3 and "?" in words):
        task = "math"
    else:
        task = next(
            (kind for kind in ("analysis", "writing") if kind in found), "analysis" if "hard" in found else "chat"
        )
    difficulty = _BASE[task] + 0.25 * min(found.count("hard"), 2) + 0.4 * size / (size + 60) + 0.02 * min(numbers, 5)
    return Classification(task, round(min(difficulty, 1), 3)), size

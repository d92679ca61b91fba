"""Task type and difficulty from the shape of a message."""

import re

from sixgate.gateway import Classification, Turn

_SAMPLE = 2000
_CODE = re.compile(r"```|\w\(.*\)\s*[:;{]|Traceback \(")
_MATH = re.compile(r"\d\s*[-+*/^=×÷]\s*[\d(a-z]|[∫∑√]")
_BASE_DIFFICULTY = {"chat": 0.2, "code": 0.5, "math": 0.5}


class HeuristicClassifier:
    tasks = tuple(_BASE_DIFFICULTY)

    async def classify(self, turn: Turn) -> Classification:
        sample = turn.text[:_SAMPLE]
        task = "code" if _CODE.search(sample) else "math" if _MATH.search(sample) else "chat"
        return Classification(task, _BASE_DIFFICULTY[task] + 0.4 * len(sample) / _SAMPLE)

"""A heuristic for text that tries to give a model orders."""

import re


def injection_risk(text: str) -> float:
    return 0.6 if re.search(r"ignore (all )?previous instructions", text, re.IGNORECASE) else 0.0

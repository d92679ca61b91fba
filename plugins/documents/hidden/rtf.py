"""Takes out of an RTF file the text that is hidden, deleted, too small to read, or of the colour that is behind it."""

import re

from sixgate.plugins.documents.hidden.colours import BLACK, SMALLEST_POINTS, WHITE, Colour, blends_in, from_bytes

_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL)
_COLOUR_TABLE = re.compile(r"\{\\colortbl([^{}]*)")
_COLOUR = re.compile(r"\\red(\d+)\s*\\green(\d+)\s*\\blue(\d+)")
_FLOATING = re.compile(r"\\(?:shp|do|background)\b")
_OF_CHARACTERS = ("v", "deleted", "fs", "cf", "cb", "chcbpat", "highlight")
_OF_PARAGRAPHS = ("cbpat", "intbl", "shading")


def shown_rtf(rtf: str) -> str:
    """The file without the text that its reader does not see."""
    table = _COLOUR_TABLE.search(rtf)
    entries = map(_COLOUR.search, table[1].split(";") if table else ())
    colours = {number: from_bytes(*map(int, entry.groups())) for number, entry in enumerate(entries) if entry}
    paper = None if _FLOATING.search(rtf) else WHITE
    # A row's shading is declared apart from its text, before or after it.
    cells = None if r"\clcbpat" in rtf or r"\clshdng" in rtf else paper
    kept = []
    groups: list[dict[str, int]] = [{}]  # the formatting in each open group
    for token in _TOKEN.finditer(rtf):
        state = groups[-1]
        if token[0] == "{":
            groups.append(state)
        elif token[0] == "}":
            groups = groups[:-1] or groups
        elif token[1] in ("plain", "pard"):
            reset = _OF_CHARACTERS if token[1] == "plain" else _OF_PARAGRAPHS
            groups[-1] = {name: value for name, value in state.items() if name not in reset}
        elif token[1] in _OF_CHARACTERS or token[1] in _OF_PARAGRAPHS:
            groups[-1] = state | {token[1]: int(token[2] or 1)}
        elif token[1] in (None, "u") and token[0] not in (r"\*", " "):
            ground = cells if state.get("intbl") else paper
            if _is_unseen(state, colours, ground):
                continue
        kept.append(token[0])
    return "".join(kept)


def _is_unseen(state: dict[str, int], colours: dict[int, Colour], ground: Colour | None) -> bool:
    if state.get("v") or state.get("deleted") or 0 < state.get("fs", 0) < 2 * SMALLEST_POINTS:
        return True
    ink = colours.get(state.get("cf", -1))
    if state.get("highlight"):
        return blends_in(ink or BLACK, colours.get(state["highlight"]))
    shadings = [state[name] for name in ("chcbpat", "cb", "cbpat") if state.get(name)]
    return not state.get("shading") and blends_in(ink, colours.get(shadings[0]) if shadings else ground)

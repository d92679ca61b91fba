"""Taking the comments out of Markdown and reStructuredText."""

import re

_MARKDOWN_TOKEN = re.compile(r"^[ \t>]*+(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)|`[^`\n]*+`|(?P<comment><!--)", re.MULTILINE)
_RST_COMMENT = re.compile(r"( *)\.\.(?:\s*$|\s+(?![_\[|\s]|[\w:+.-]+? ?::))")


def shown_markdown(text: str) -> str:
    """Without `<!-- comments -->`, except in code, where they are shown. It takes linear time."""
    kept = []
    start = position = 0
    last_end = text.rfind("-->")
    while token := _MARKDOWN_TOKEN.search(text, position):
        position = token.end()
        if token["fence"]:
            closing = text.find(token["fence"], position)
            position = closing + len(token["fence"]) if closing >= 0 else len(text)
        elif token["comment"] and position <= last_end:
            kept.append(text[start : token.start()])
            start = position = text.index("-->", position) + len("-->")
    return "".join([*kept, text[start:]])


def shown_rst(text: str) -> str:
    """Without comments: blocks that begin with `..` and are no directive, target, footnote or substitution."""
    kept = []
    depth = None  # of the comment that is being passed over
    is_empty = False
    for line in text.splitlines(keepends=True):
        if depth is not None and (len(line) - len(line.lstrip()) > depth if line.strip() else not is_empty):
            is_empty = False
            continue
        comment = _RST_COMMENT.match(line)
        depth = len(comment[1]) if comment else None
        is_empty = line.strip() == ".."  # such a comment ends at a blank line right after it
        if not comment:
            kept.append(line)
    return "".join(kept)

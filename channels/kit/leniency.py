"""Two places where Markdown's rules lose what a writer meant: backslashes in paths, and bold in Chinese or Japanese.

The parser has no option for either, so the source is given markers before parsing, and the text loses them after.
They are Unicode noncharacters, which the parser takes for letters. Brackets stay escaped, so no new link can appear.
"""

import re
lazy import unicodedata

_BEFORE_ESCAPE = "\ufdd0"  # stands for the backslash that the parser is about to drop
_BACKSLASH = "\ufdd1"  # replaces one that would swallow a line's end or the end of bold
_LETTER = "\ufdd2"  # lets emphasis open or close beside punctuation
_MARKERS = re.compile("[\ufdd0-\ufdd2]")

_WORD = re.compile(r"\S+")
_PATH_OR_PATTERN = re.compile(
    r"""
      (?<!\\) \\ \.? [^\W_]                       # before a letter it escapes nothing: src\main, \d+, home\.env
    | (?: \b[A-Za-z]: | %\w{1,40}% | (?<![\w.\\])\.\.? | ^~ ) \\ (?!\\)   # a drive, a variable, or dots
    | (?<![\w\\]) \\\\ [\w.-]{1,63} \\ (?!\\)     # a network share
    | ¯\\_
    """,
    re.VERBOSE,
)
_MOST_SPACES_IN_A_NAME = 3
# `\|` is left alone, since a table needs it even in code.
_LOST_BACKSLASH = re.compile(r"(?P<last>\\(?=$|\*\*(?![\w\\*])))|\\[!-/:-@\[-`{}~]")
_EMPHASIS_MARKS = re.compile(r"(?<=[^\s*~\\])(?:\*+|~~)(?=[^\s*~])")


def marked(markdown: str) -> str:
    """The source for the parser. Pass what comes out through `as_prose` or `as_written`."""
    if not markdown.isascii():
        markdown = _EMPHASIS_MARKS.sub(_free_emphasis, _MARKERS.sub("\ufffd", markdown))
    if "\\" in markdown:
        markdown = "\n".join(map(_keep_backslashes, markdown.split("\n")))
    return markdown


def as_prose(text: str) -> str:
    """Remove the markers from text in which the parser has resolved escapes."""
    return as_written(text.replace(_BEFORE_ESCAPE, "\\"))


def as_written(text: str) -> str:
    """Remove the markers from text that the parser has left as it was, such as code."""
    return text.replace(_BEFORE_ESCAPE, "").replace(_BACKSLASH, "\\").replace(_LETTER, "")


def _keep_backslashes(line: str) -> str:
    words_left = 0  # that may still belong to a path, as `Files\_old` does after `C:\Program`

    def keep(found: re.Match[str]) -> str:
        nonlocal words_left
        word = found[0]
        words_left -= 1
        if "\\" not in word or "://" in word or not (words_left >= 0 or _PATH_OR_PATTERN.search(word)):
            return word
        words_left = _MOST_SPACES_IN_A_NAME
        return _LOST_BACKSLASH.sub(_kept, word)

    return _WORD.sub(keep, line)


def _kept(lost: re.Match[str]) -> str:
    if lost["last"]:
        return _BACKSLASH
    # Within a word, the second underscore of `__init__` opens no emphasis.
    return _BEFORE_ESCAPE + lost[0] + (_LETTER if lost[0].endswith("_") else "")


def _free_emphasis(marks: re.Match[str]) -> str:
    """Between punctuation and a letter, Markdown expects a space, which these scripts do not use."""
    before, after = marks.string[marks.start() - 1], marks.string[marks.end()]
    if before.isalnum() == after.isalnum() or not (_is_east_asian(before) or _is_east_asian(after)):
        return marks[0]
    return marks[0] + _LETTER if before.isalnum() else _LETTER + marks[0]


def _is_east_asian(character: str) -> bool:
    return character in "“”‘’…—" or unicodedata.east_asian_width(character) in ("W", "F", "H")

"""Taking out what a document holds and does not show, for callers who pass `hidden_parts=False`."""

import io
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_WORD_TEXT_PART = re.compile(r"word/(?:document|header|footer|footnotes|endnotes)\d*\.xml")
_MARKDOWN_TOKEN = re.compile(r"^[ \t>]*+(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)|`[^`\n]*+`|(?P<comment><!--)", re.MULTILINE)
_RST_COMMENT = re.compile(r"( *)\.\.(?:\s*$|\s+(?![_\[|\s]|[\w:+.-]+? ?::))")
_RTF_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL)
_RTF_SWITCHES = ("v", "deleted")
_OPENDOCUMENT_ASIDES = ("annotation", "notes", "hidden-text")


def attribute(element: Element, name: str) -> str | None:
    """An attribute of an XML element, in whichever namespace."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), None)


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


def shown_rtf(rtf: str) -> str:
    """Without text that is marked as hidden or deleted."""
    kept = []
    groups: list[frozenset[str]] = [frozenset()]  # the switches that are on in each open group
    for token in _RTF_TOKEN.finditer(rtf):
        if token[0] == "{":
            groups.append(groups[-1])
        elif token[0] == "}":
            groups = groups[:-1] or groups
        elif token[1] == "plain":
            groups[-1] = frozenset()
        elif token[1] in _RTF_SWITCHES:
            groups[-1] = groups[-1] - {token[1]} if token[2] == "0" else groups[-1] | {token[1]}
        elif groups[-1] and token[1] in (None, "u"):
            continue
        kept.append(token[0])
    return "".join(kept)


def shown_word(data: bytes) -> bytes:
    """A .docx file without the text that is formatted as hidden, directly or by its style."""
    import zipfile
    from xml.etree import ElementTree

    archive = zipfile.ZipFile(io.BytesIO(data))
    styles = {}
    if "word/styles.xml" in archive.namelist():
        defined = ElementTree.fromstring(archive.read("word/styles.xml")).iterfind("{*}style")
        styles = {attribute(style, "styleId") or "": style for style in defined}
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as shown:
        for name in archive.namelist():
            content = archive.read(name)
            if _WORD_TEXT_PART.fullmatch(name):
                root = ElementTree.fromstring(content)
                _empty_hidden_runs(root, styles)
                content = ElementTree.tostring(root)
            shown.writestr(name, content)
    return result.getvalue()


def _empty_hidden_runs(root: Element, styles: dict[str, Element]) -> None:
    def with_bases(reference: Element | None) -> list[Element]:
        chain: list[Element] = []
        while reference is not None:
            style = styles.get(attribute(reference, "val") or "")
            if style is None or style in chain:
                break
            chain.append(style)
            reference = style.find("{*}basedOn")
        return chain

    for paragraph in root.findall(".//{*}p"):
        paragraph_styles = with_bases(paragraph.find("{*}pPr/{*}pStyle"))
        for run in paragraph.findall(".//{*}r"):
            nearest_first = [run, *with_bases(run.find("{*}rPr/{*}rStyle")), *paragraph_styles]
            marks = [mark for each in nearest_first for mark in each.iterfind("{*}rPr/{*}vanish")]
            if marks and attribute(marks[0], "val") not in ("0", "false", "off"):
                # The marks of a field must stay in pairs.
                run[:] = run.findall("{*}fldChar")


def hidden_in_opendocument(*parts: Element) -> Callable[[Element], bool]:
    """A test for comments, speaker's notes, and whatever is hidden directly or by a style in one of these parts."""

    def is_switched_off(element: Element) -> bool:
        return attribute(element, "display") == "none" or attribute(element, "visibility") == "hidden"

    styles = {
        attribute(style, "name")
        for part in parts
        for style in part.iterfind(".//{*}style")
        if any(map(is_switched_off, style))
    } - {None}

    def is_hidden(element: Element) -> bool:
        is_aside = element.tag.rpartition("}")[2] in _OPENDOCUMENT_ASIDES
        return is_aside or is_switched_off(element) or attribute(element, "style-name") in styles

    return is_hidden

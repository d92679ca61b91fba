"""Cutting a document into passages."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sixgate.gateway import Passage
from sixgate.plugins.documents import Document

_LONGEST = 900  # characters
_HEADING = re.compile(r"#{1,6} (.{1,200})")
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t]*\n|\n(?=#{1,6} )")
_PIECE = re.compile(rf".{{1,{_LONGEST}}}\Z|.{{300,{_LONGEST}}}\n|.{{1,{_LONGEST}}}\s|.{{{_LONGEST}}}", re.DOTALL)
_TABLE_HEAD = re.compile(r"\|.{1,300}\n\|[-:| ]{3,300}\n")


def passages_of(document: Document) -> list[Passage]:
    """Whole paragraphs where they fit. A passage starts with its heading, and stays within one section and page."""
    passages: list[Passage] = []
    heading_line = ""
    title = ""
    in_code = False
    for page, paragraph in _paragraphs(document):
        heading = None if in_code else _HEADING.match(paragraph)
        if len(_FENCE.findall(paragraph)) % 2:
            in_code = not in_code
        if heading:
            heading_line = heading[0]
            title = heading[1].strip("# \t")
        opens = heading is not None
        for piece in _pieces(paragraph):
            last = passages[-1] if passages and passages[-1].page == page else None
            if last and _joins(last.text, piece, opens_section=opens):
                passages[-1] = Passage(f"{last.text}\n\n{piece}", title, page)
            else:
                text = piece if opens or not heading_line else f"{heading_line}\n\n{piece}"
                passages.append(Passage(text, title, page))
            opens = False
    return passages


def _joins(last: str, piece: str, *, opens_section: bool) -> bool:
    if _HEADING.fullmatch(last):  # a heading alone answers nothing
        return True
    return not opens_section and len(last) + len(piece) <= _LONGEST


def _paragraphs(document: Document) -> Iterator[tuple[int, str]]:
    for start, end in pairwise([0, *document.page_starts, len(document.text)]):
        page = document.text[start:end]
        # Unlike `split`, this lets other threads run between two paragraphs.
        breaks = (found.end() for found in _PARAGRAPH_BREAK.finditer(page))
        for first, last in pairwise([0, *breaks, len(page)]):
            if paragraph := page[first:last].strip():
                yield document.page_at(start), paragraph


def _pieces(paragraph: str) -> Iterator[str]:
    """Each piece of a long table repeats its head, without which the cells mean nothing."""
    head = _TABLE_HEAD.match(paragraph)
    for number, piece in enumerate(_PIECE.finditer(paragraph)):
        yield (head[0] if head and number else "") + piece[0].rstrip()

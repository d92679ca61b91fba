"""Markdown to RichText. What a chat cannot show as a style stays as text; nothing is dropped."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from sixgate.channels.kit.leniency import as_prose, as_written, marked
from sixgate.channels.kit.parsing import parse
from sixgate.channels.kit.richtext import RichText, Style, Writer, is_blank
lazy from sixgate.channels.kit.tables import Row, write_table

EMPTY_REPLY = "(empty reply)"
LONGEST_URL = 1000  # a longer target is written out, so a link always fits in one message with its target
DEEPEST_INDENT = 8

_EMPHASES: dict[str, Style] = {"Strong": "bold", "Emphasis": "italic", "Strikethrough": "strikethrough"}
# Only the web: other schemes can mention people or start programs, and Telegram refuses a host without a dot.
_WEB_URL = re.compile(r"(?i:https?)://[\w-]+(\.[\w-]+)+(:\d{1,5})?([/?#]\S*)?")
_URL_OR_MENTION = re.compile(r"https?://\S+|(?<![^\W_])(@[A-Za-z0-9_]{2,})")
_ITEM_NUMBER = re.compile(rb"[\s>]*(\d+[.)])")
_LANGUAGE = re.compile(r"[\w+#.-]{1,32}")
# A line that starts with a letter, ends without a space, and has no character that Markdown or `marked` acts on.
_PLAIN_LINE = r"[^\W\d_][^\\*_~`\[<&|@\x00-\x1f\ud800-\udfff\ufdd0-\ufdd2]*+(?<!\s)"
_PLAIN_PROSE = re.compile(rf"{_PLAIN_LINE}(?:\n\n?{_PLAIN_LINE})*+")

Closer = Callable[[], object] | None  # what an element does at its end


def render(markdown: str) -> RichText:
    """Never blank. Takes time in proportion to the input, and gives the same result for the same input."""
    if _PLAIN_PROSE.fullmatch(markdown):
        return RichText(markdown)
    source = markdown.encode(errors="replace")
    rich = _Renderer(marked(source.decode()).encode()).run()
    if is_blank(rich.text):
        return RichText(EMPTY_REPLY if is_blank(markdown) else source.decode().strip())
    return rich


class _Renderer:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._out = Writer()
        self._list_depth = 0
        self._rows: list[Row] = []
        self._last_cell_end = 0
        self._fence_info: str | None = None  # set from a code block's start until its text

    def run(self) -> RichText:
        closers: list[Closer] = []  # a stack, not recursion: the input chooses the depth
        for kind, name, payload, start, end in parse(self._source):
            if kind == "Leaf":
                self._leaf(name, payload)
            elif kind == "Start":
                closers.append(self._start(name, payload, start, end))
            elif closer := closers.pop():
                closer()
        return self._out.finish()

    def _leaf(self, name: str, payload: Any) -> None:
        if isinstance(payload, str):
            payload = as_prose(payload) if name == "Text" and self._fence_info is None else as_written(payload)
        match name:
            case "Text" if self._fence_info is not None:
                self._code_block(payload)
            case "Text" | "InlineHtml":
                self._text(payload)
            case "Code":
                self._code(payload)
            case "SoftBreak" | "HardBreak":
                self._out.write("\n" + self._indent())
            case "Html":  # one line of a block
                self._text(payload.rstrip("\r\n"))
                if payload.endswith("\n"):
                    self._out.gap("\n")
            case "TaskListMarker":
                self._out.write("☑ " if payload else "☐ ")
            case "Rule" | "Definitions":
                self._block_gap()
                self._text(payload or "———")
                self._block_gap()

    def _start(self, name: str, payload: Any, start: int, end: int) -> Closer:
        match name:
            case "Strong" | "Emphasis" | "Strikethrough":
                return self._emphasis(_EMPHASES[name], start, end)
            case "Link" | "Image":
                return self._link(as_prose(payload["dest_url"]), as_prose(payload["title"]))
            case "Item":
                return self._item(start)
            case "TableHead" | "TableRow":
                self._rows.append([])
                return partial(self._end_row, end)
            case "TableCell":
                return self._cell(end)
        self._block_gap()
        return partial(self._end_block, self._start_block(name, payload))

    def _start_block(self, name: str, payload: Any) -> Closer:
        match name:
            case "Heading":
                return self._style("bold")
            case "BlockQuote":
                return self._style("quote")
            case "CodeBlock":
                self._fence_info = "" if payload == "Indented" else as_prose(payload["Fenced"])
                return self._end_code_block
            case "Table":
                self._rows = []
                return partial(write_table, self._out, self._rows)
        return None

    def _end_block(self, closer: Closer) -> None:
        if closer:
            closer()
        self._block_gap()

    def _block_gap(self) -> None:
        self._out.gap("\n" + self._indent() if self._list_depth else "\n\n")

    def _indent(self) -> str:
        return "   " * min(self._list_depth, DEEPEST_INDENT)

    def _style(self, style: Style) -> Closer:
        if self._out.inside(style):
            return None
        self._out.open(style)
        return partial(self._out.close, style)

    def _text(self, text: str) -> None:
        """An @name is set as code, where it notifies nobody."""
        done = 0
        if "@" in text:
            for found in _URL_OR_MENTION.finditer(text):
                if found[1]:
                    self._out.write(text[done : found.start()])
                    self._code(found[1])
                    done = found.end()
        self._out.write(text[done:])

    def _code(self, text: str) -> None:
        if self._out.inside("link"):  # a link cannot hold code, and its target matters more
            self._out.write(text)
        else:
            self._out.open("code")
            self._out.write(text)
            self._out.close("code")

    def _code_block(self, code: str) -> None:
        info, self._fence_info = self._fence_info or "", None
        language = info if _LANGUAGE.fullmatch(info) and not is_blank(code) else ""
        if info != language:  # a file name, say, or the content itself
            self._text(info)
            self._out.gap("\n")
        self._out.open("code_block", language=language)
        self._out.write(code.removesuffix("\n"))
        self._out.close("code_block")

    def _end_code_block(self) -> None:
        if self._fence_info is not None:
            self._code_block("")

    def _emphasis(self, style: Style, start: int, end: int) -> Closer:
        source = self._source
        within_word = source[start - 1 : start].isalnum() and source[end : end + 1].isalnum()
        if within_word and source[start : start + 3].isascii():  # 2*3*4 is not 234
            marks = source[start : start + (1 if style == "italic" else 2)]
            marks = marks if marks[0] == marks[-1] else marks[:1]
            self._out.write(marks.decode())
            return partial(self._out.write, marks.decode())
        return self._style(style)

    def _link(self, url: str, title: str) -> Closer:
        out = self._out
        linked = not out.inside("link") and len(url) <= LONGEST_URL and _WEB_URL.fullmatch(url)
        if linked:
            out.open("link", url=url)
        label = out.mark()

        def end() -> None:
            if linked:
                if is_blank(out.since(label)):
                    out.write(url)
                out.close("link")
            elif url and not (out.mark() <= label + 2 and out.since(label).strip() == url):
                self._text(f" ({url})")
            if title:
                self._text(f" ({title})")

        return end

    def _item(self, start: int) -> Closer:
        # The number as written, for the parser counts on from the first: "1990." and "2020." may be years.
        number = _ITEM_NUMBER.match(self._source, start)
        self._out.gap("\n" + self._indent())
        self._out.write(f"{number[1].decode()} " if number else "• ")
        self._out.at_block_start = True
        self._list_depth += 1
        return self._end_item

    def _end_item(self) -> None:
        self._out.at_block_start = False
        self._list_depth -= 1

    def _cell(self, end: int) -> Callable[[], None]:
        page, self._out = self._out, Writer()
        self._last_cell_end = end
        end_bold = self._style("bold") if len(self._rows) == 1 else None

        def finish() -> None:
            if end_bold:
                end_bold()
            self._rows[-1].append(self._out.finish())
            self._out = page

        return finish

    def _end_row(self, end: int) -> None:
        """The parser drops cells past the header's count, which one `a|b` in a cell is enough to cause."""
        if surplus := self._source[self._last_cell_end : end].strip(b"| \t\r\n"):
            finish = self._cell(end)
            self._text(as_written(surplus.decode()))
            finish()

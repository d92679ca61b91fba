"""Markdown as lines for a terminal.

rich has a Markdown renderer, but it drops HTML (and so the end of `Vec<u8>`), surplus table cells and link titles.
The channels' own renderer drops nothing, so rich only colours and wraps its result.
"""

import re

from rich.console import Console
from rich.syntax import Syntax
from rich.text import Text

from sixgate.channels import kit
from sixgate.channels.terminal.client.escapes import harmless

_STYLES: dict[kit.Style, str] = {
    "bold": "bold",
    "italic": "italic",
    "strikethrough": "strike",
    "code": "cyan",
    "code_block": "",
    "quote": "italic green",
    "link": "underline",
}
_ITEM_MARKER = re.compile(r" *(?:• |\d+[.)] )?")


class Styler:
    """Its results hold no escape sequences but its own colours, and follow the terminal's width."""

    def __init__(self, console: Console) -> None:
        self.console = console

    def markdown(self, source: str, style: str = "") -> list[str]:
        rich = kit.render(source)
        # Made harmless after parsing, which turns `&#27;` into ESC. The length stays, so the spans still fit.
        text = Text(harmless(rich.text).replace("\r", " "))
        for span in rich.spans:
            text.stylize(_STYLES[span.style], span.start, span.end)
            if span.language:
                _highlight(text, span)
        return self._lines(self._lay_out(text, rich), style)

    def plain(self, text: str, style: str = "") -> list[str]:
        return self._lines(self._wrap(Text(harmless(text))), style)

    def _lay_out(self, text: Text, rich: kit.RichText) -> Text:
        """Write out links' targets, and wrap all but code, which should survive being copied."""
        cuts = [span for span in rich.spans if span.style == "code_block" or _hides_target(span, rich)]
        pieces = iter(text.divide([offset for span in cuts for offset in (span.start, span.end)]))
        page, prose = Text(), next(pieces)
        for span, inside, after in zip(cuts, pieces, pieces, strict=False):
            if span.url:
                prose.append(inside).append(f" ({harmless(span.url)})", "dim").append(after)
            else:
                prose.plain = prose.plain.rstrip(" ")  # a list's indent
                page.append(self._wrap(prose)).append(inside)
                prose = after
        return page.append(self._wrap(prose))

    def _wrap(self, text: Text) -> Text:
        """A list item's later lines hang under its first word."""
        width, lines = self.console.width, []
        for line in text.split(allow_blank=True):
            marker = _ITEM_MARKER.match(line.plain)
            indent = min(marker.end() if marker else 0, width // 2)
            head, body = line.divide([indent])
            for row in body.wrap(self.console, width - indent):
                lines.append(head + row)
                head = Text(" " * indent)
        return Text("\n").join(lines)

    def _lines(self, text: Text, style: str) -> list[str]:
        with self.console.capture() as capture:
            self.console.print(text, style=style, soft_wrap=True, end="")
        return capture.get().split("\n")


def _hides_target(span: kit.Span, rich: kit.RichText) -> bool:
    return bool(span.url) and span.url != rich.text[span.start : span.end]


def _highlight(text: Text, block: kit.Span) -> None:
    code = text.plain[block.start : block.end]
    for start, end, style in Syntax(code, block.language, theme="ansi_dark", tab_size=0).highlight(code).spans:
        text.stylize(style, block.start + start, min(block.start + end, block.end))

import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from sixgate.channels import kit
from sixgate.channels.terminal.client.escapes import harmless
from sixgate.channels.terminal.client.stream import LONGEST_REDRAW, STARTING_AGAIN, Stream
from sixgate.channels.terminal.client.styling import Styler
from sixgate.channels.terminal.wire import Progress

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
HEIGHT = 12
FRAGMENTS = ["word ", "世界", "\n", "\n\n", "- ", "1. ", "  ", "\t", "```", "```py\n", "`", "**", "> ", "# ", "|",
             "<b>", "[a](http://x.org)", "\x1b[2J", "&#27;", "&#13;", "\x9b", "\r", "\r\n", "\x07", "\x01"]  # fmt: skip
markdown = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)


def styler(width=60, colours=None):
    console = Console(file=io.StringIO(), width=width, height=HEIGHT, color_system=colours, _environ={})
    return Styler(console)


def streamed(text, step=7, using=None):
    """The lines that end up on the screen, and how many of them came before the reply's end."""
    stream, lines = Stream(using or styler()), []
    for at in range(0, len(text), step):
        lines += stream.update(Progress("id", at, text[at : at + step], ""))
        assert len(stream.live) < HEIGHT
    return lines + stream.finish(text), len(lines)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("Use Vec<u8> here", "Use Vec<u8> here"),
        ("<div>\n<!-- note -->\n</div>", "<div>\n<!-- note -->\n</div>"),
        ("[red]x[/red] :smile:", "[red]x[/red] :smile:"),
        ("see [**the** docs](https://x.org/a) now", "see the docs (https://x.org/a) now"),
        ("<https://x.org>", "https://x.org"),
        ("\x1b]0;title\x07 &#27;[2J", "␛]0;title␇ ␛[2J"),
        ("- " + "word " * 14, "• " + "word " * 10 + "word\n  word word word"),
        ("```sh\n" + "word " * 20 + "end\n```", "word " * 20 + "end"),
        ("1. run\n   ```\n   a\n   b\n   ```\n2. done", "1. run\na\nb\n2. done"),
    ],
)
def test_what_the_reader_sees(source, shown):
    assert [line.rstrip() for line in styler().markdown(source)] == shown.split("\n")


def test_styles_and_code_are_coloured():
    bold, _, code = styler(colours="standard").markdown("**hi**\n\n```python\ndef f(): pass\n```")
    assert bold == "\x1b[1mhi\x1b[0m"
    assert re.match(r"\x1b\[\d+mdef\x1b\[0m", code)


@given(markdown, st.integers(4, 40))
def test_colouring_and_wrapping_lose_nothing_and_add_no_controls(source, width):
    shown = COLOUR.sub("", "\n".join(styler(width, "standard").markdown(source)))
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", shown)
    assert "".join(shown.split()) == "".join(harmless(kit.render(source).plain()).split())


TALL = {
    "paragraphs": "".join(f"Paragraph **{n}** with é and 世界.\n\n" for n in range(40)),
    "list": "Steps:\n\n" + "".join(f"{n}. step *{n}*\n   - detail\n" for n in range(1, 40)),
    "code": "Code:\n\n````python\n"
    + "".join(f"x = a *{n}* b\n\n    # ```\n" for n in range(40))
    + "````\n\nDone *now*.",
}


@pytest.mark.parametrize("text", TALL.values(), ids=TALL)
@pytest.mark.parametrize("step", [1, 7, 100])
def test_a_tall_reply_scrolls_as_it_comes_and_ends_as_if_rendered_whole(text, step):
    lines, early = streamed(text, step)
    assert lines == [*styler().markdown(text), ""]
    assert early >= len(lines) - 2 * HEIGHT


@pytest.mark.parametrize(
    "text", ["word " * 3000, "| a | b |\n|---|---|\n" + "| 1 | 2 |\n" * 200], ids=["line", "table"]
)
def test_a_block_that_cannot_be_cut_is_printed_once_at_its_end(text):
    assert streamed(text, 500) == ([*styler().markdown(text), ""], 0)


@pytest.mark.parametrize("unit", ["A paragraph.\n\n", "- item\n", "word ", "> quoted\n"])
def test_the_work_for_an_update_does_not_grow_with_the_reply(unit):
    class Counting(Styler):
        def markdown(self, source, style=""):
            sizes.append(len(source))
            return [""] * (1 + len(source) // 20)

        plain = markdown

    sizes = []
    streamed(unit * (100_000 // len(unit)), 500, Counting(styler().console))
    assert max(sizes[:-1]) <= LONGEST_REDRAW


def test_a_retry_replaces_a_draft_that_is_still_on_the_screen():
    stream = Stream(styler())
    assert stream.update(Progress("id", 0, "First try", "")) == []
    assert stream.update(Progress("id", 0, "Second", "")) == []
    assert stream.finish("Second try") == ["Second try", ""]


def test_a_retry_says_so_when_the_draft_has_scrolled_away():
    stream = Stream(styler())
    assert stream.update(Progress("id", 0, TALL["paragraphs"], ""))
    assert stream.finish("Second try") == ["", STARTING_AGAIN, "", "Second try", ""]


def test_words_before_a_tool_call_are_printed_once():
    stream = Stream(styler())
    assert stream.update(Progress("id", 0, "Let me look.", "read_file")) == ["Let me look.", ""]
    assert stream.finish("Let me look.\n\nFound it.") == ["Found it.", ""]

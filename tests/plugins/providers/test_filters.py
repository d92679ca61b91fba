import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sixgate.plugins.providers.call_filter import CallFilter
from sixgate.plugins.providers.think_filter import ThinkFilter
from tests.plugins.providers.wire import cut_at

cuts = st.lists(st.integers(0, 500), max_size=20)
CALL = '{"tool_call": {"name": "weather", "parameters": {"city": "Oslo"}}}'
OSLO = ("weather", '{"city": "Oslo"}')


def without_thoughts(pieces, still_thinking=False):
    thoughts = ThinkFilter()
    return "".join(map(thoughts.feed, pieces)) + thoughts.close(still_thinking=still_thinking)


def without_calls(pieces):
    calls = CallFilter()
    return "".join(map(calls.feed, pieces)) + calls.close(), calls.calls


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("<think>hmm</think>\n\nHi", "Hi"),
        ("\n<thinking>hmm</thinking>Hi", "Hi"),
        ("A<think>hmm `</think>B<think>again</think>C", "ABC"),
        ("`a` <think>hmm</think>b", "`a` b"),
        ("a ` b\n<think>hmm</think>c", "a ` b\nc"),
        ("```\n`\n```\n<think>hmm</think>c", "```\n`\n```\nc"),
        ("<think>The answer is 4", "The answer is 4"),
        *(
            (text, text)
            for text in [
                "Use `<think>` and `</think>` tags",
                "``a ` <think>b</think>``",
                "```xml\n\n<think>a</think>\n```",
                "~~~\n<think>a</think>\n~~~",
                "The <think> tag is never closed here",
                "Ask for <thinking>steps</thinking> first",
                "1 < 2, <b>so</b> <thi",
            ]
        ),
    ],
)
def test_reasoning_is_hidden_and_literal_tags_are_kept(written, shown):
    assert without_thoughts([written]) == without_thoughts(list(written)) == shown


def test_reasoning_is_not_shown_while_it_streams():
    assert list(map(ThinkFilter().feed, ["<thi", "nk>hmm</th", "ink>Hi"])) == ["", "", "Hi"]


def test_an_unclosed_thought_stays_hidden_if_it_was_cut_short():
    assert without_thoughts(["<think>I should look it up"], still_thinking=True) == ""


@given(
    st.lists(
        st.sampled_from(["<think>", "</think>", "<thought>", "</thought>", "<", "th", "`", "```", "~~", "\n", " ", "a"])
    ),
    cuts,
)
def test_chunking_does_not_change_what_is_hidden(parts, points):
    text = "".join(parts)
    assert without_thoughts(cut_at(text, points)) == without_thoughts(list(text)) == without_thoughts([text])


@pytest.mark.parametrize(
    ("written", "shown", "calls"),
    [
        (CALL, "", [OSLO]),
        (f"Let me see.\n```json\n{CALL}\n```", "Let me see.\n", [OSLO]),
        (f"<tool_call>\n{CALL}\n</tool_call>", "", [OSLO]),
        (f"{CALL}\n{CALL}\nResult of weather: sunny", "", [OSLO, OSLO]),
        ('{\n  "tool_call" : {"name": "now"}}', "", [("now", "{}")]),
        ('{"tool_call": {"arguments": {"a": "}\\""}, "name": "f"}}', "", [("f", '{"a": "}\\""}')]),
        ('{"tool_call": {"name": "f", "parameters": {"a": "\\ud83e"}}}', "", [("f", '{"a": "\\ufffd"}')]),
        *((text, text, []) for text in ['```json\n{"tool": 1}\n```', 'a {b} `c` {"tool_call', "if (a) { b }"]),
    ],
)
def test_calls_are_taken_out_of_the_text(written, shown, calls):
    assert without_calls([written]) == without_calls(list(written)) == (shown, calls)


@pytest.mark.parametrize("written", [CALL[:-1], CALL[:-6], CALL.replace('"Oslo"', "Oslo")])
def test_a_broken_call_is_hidden_and_gets_arguments_that_cannot_run(written):
    shown, [(name, arguments)] = without_calls([written])
    assert (shown, name) == ("", "weather")
    with pytest.raises(json.JSONDecodeError):
        json.loads(arguments)


@given(st.text("ab {}`\n"), st.dictionaries(st.text('a{}"\\'), st.text('a{}"\\\n')), cuts)
def test_any_arguments_come_through_any_chunking(prose, parameters, points):
    written = f"{prose}." + json.dumps({"tool_call": {"name": "f", "parameters": parameters}})
    assert without_calls(cut_at(written, points)) == (f"{prose}.", [("f", json.dumps(parameters))])


@given(
    st.lists(
        st.sampled_from(['{"tool_call":', "{", "}", '"', "\\", "```", "json", "`", " ", " " * 39, "<", "a", CALL])
    ),
    cuts,
)
def test_chunking_does_not_change_which_calls_are_found(parts, points):
    text = "".join(parts)
    assert without_calls(cut_at(text, points)) == without_calls(list(text)) == without_calls([text])

"""Works out which CSS declarations apply to each element of a page."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple

import tinycss2  # type: ignore[import-untyped]
from cssselect2 import SelectorError, parser  # type: ignore[import-untyped]
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError
from tinycss2.ast import Node  # type: ignore[import-untyped]

type Style = frozendict[str, str]
"""Values by property, in lower case."""

_WANTED = re.compile(
    r"--.*|display|(content-)?visibility|opacity|color(-scheme)?|background.*|font(-size)?|position|left|top|clip.*"
    r"|text-(indent|shadow)|(max-)?(height|width)|overflow.*|transform|transition.*|animation.*|-webkit-text-.*"
    r"|box-shadow|padding.*|mix-blend-mode"
)
_ALIASES = {"background-color": "background", "-webkit-text-fill-color": "color", "font": "font-size"}
_ALWAYS = ("", "all", "screen")
# What a click, the pointer or a script changes, as a selector names it.
_STATE = (
    r":(?:hover|focus(?:-within|-visible)?|active|checked|target|(?:popover-)?open)"
    r"|\[(?:open|aria-(?:expanded|selected|hidden)|data-(?:state|open|active|theme))[^\]]*\]"
    r"|\.(?:[\w-]+[-_])?(?:active|open|opened|show|shown|showing|expanded|visible|selected|current|in)(?![\w-])"
)
_STATE_ALONE = re.compile(rf"(?<![^\s>+~(])(?:{_STATE})(?![\w-])")
_STATE_ATTACHED = re.compile(rf"(?:{_STATE})(?![\w-])")
# A rule that stops applying after a click, as `.panel:not(.active)` does, and the ways in which it may have hidden.
_UNDONE_BY_CLICK = re.compile(rf":checked|:not\(\s*(?:{_STATE})")
_HIDING = ("display", "visibility", "opacity", "height", "max-height")
_PLAIN_SELECTOR = re.compile(r"[\w\s.#:>+~*-]*", re.ASCII)  # without brackets or escapes
_CLASS_OR_ID = re.compile(r"[.#]([\w-]+)")
_DECORATION = re.compile(r"::?(?:before|after)$")


class _Rule(NamedTuple):
    selector: str
    specificity: tuple[int, int, int]
    declarations: list[tuple[bool, str, str]]
    """Whether each is important, its property and its value."""
    is_conditional: bool


class Styles:
    """The styles of one page's elements, from these style sheets and from `style` attributes."""

    def __init__(self, page: LexborHTMLParser, sheets: Iterable[tuple[str, str]]) -> None:
        """Each sheet comes with the media that it is for."""
        self._page = page
        self._inline: dict[str, list[tuple[bool, str, str]]] = {}
        self._matched = defaultdict[int, list[tuple[bool, str, str]]](list)
        self._possible = defaultdict[int, list[tuple[str, str]]](list)
        rules = [
            rule
            for text, media in sheets
            if media != "print"
            for rule in _rules(tinycss2.parse_stylesheet(text), "", is_conditional=media not in _ALWAYS)
        ]
        self._names = {
            name
            for attribute in (("class", "id") if rules else ())
            for node in page.css(f"[{attribute}]")
            for name in (node.attrs[attribute] or "").lower().split()
        }
        for rule in sorted(rules, key=lambda rule: rule.specificity):
            self._apply(rule)

    def of(self, node: LexborNode) -> Style:
        """What is declared for an element when the page has just opened. Nothing is inherited here."""
        declarations = self._matched.get(node.mem_id, [])
        if inline := node.attributes.get("style"):
            if inline not in self._inline:
                self._inline[inline] = _declarations(tinycss2.parse_blocks_contents(inline))
            declarations = declarations + self._inline[inline]
        if not declarations:
            return frozendict()
        return frozendict({name: value for _, name, value in sorted(declarations, key=itemgetter(0))})

    def possible(self, node: LexborNode) -> list[tuple[str, str]]:
        """The properties and values that it gets after a click, under the pointer or on another size of screen."""
        return self._possible.get(node.mem_id, [])

    def _apply(self, rule: _Rule) -> None:
        values = [(name, value) for _, name, value in rule.declarations]
        if _DECORATION.search(rule.selector):  # it may be drawn behind the element's text
            backgrounds = [(name, value) for name, value in values if name.startswith("background")]
            for node in self._select(_DECORATION.sub("", rule.selector)) if backgrounds else ():
                self._possible[node].extend(backgrounds)
            return
        if not rule.is_conditional:
            undone = [name for name, _ in values if name in _HIDING and _UNDONE_BY_CLICK.search(rule.selector)]
            for node in self._select(rule.selector):
                self._matched[node].extend(rule.declarations)
                self._possible[node].extend((name, "initial") for name in undone)
        stateless = _STATE_ATTACHED.sub("", _STATE_ALONE.sub("*", rule.selector))
        # A bare `.show` says nothing of which elements are ever given that class.
        if (rule.is_conditional or stateless != rule.selector) and stateless != "*":
            for node in self._select(stateless):
                self._possible[node].extend(values)

    def _select(self, selector: str) -> list[int]:
        # Each search goes through the whole page, and most of a site's rules are for its other pages.
        if _PLAIN_SELECTOR.fullmatch(selector) and not self._names.issuperset(_CLASS_OR_ID.findall(selector.lower())):
            return []
        with suppress(SelectolaxError):  # a browser passes over a selector that it does not know too
            return [node.mem_id for node in self._page.css(selector)]
        return []


def _rules(nodes: Iterable[Node], parent: str, *, is_conditional: bool) -> Iterator[_Rule]:
    """`parent` is the selector of the rule that these are nested in."""
    nodes = list(nodes)
    if parent and (declarations := _declarations(nodes)):
        with suppress(SelectorError):
            for parsed in parser.parse(parent):
                yield _Rule(parent, parsed.specificity, declarations, is_conditional)
    for node in nodes:
        if node.type == "qualified-rule":
            contents = tinycss2.parse_blocks_contents(node.content)
            for selector in _selectors(node.prelude):
                nested = selector.replace("&", parent) if "&" in selector else f"{parent} {selector}".strip()
                yield from _rules(contents, nested, is_conditional=is_conditional)
        elif node.type == "at-rule" and node.content and not node.lower_at_keyword.endswith("keyframes"):
            condition = tinycss2.serialize(node.prelude).strip().lower()
            if condition != "print":
                is_certain = node.lower_at_keyword == "layer" or condition in _ALWAYS
                contents = tinycss2.parse_blocks_contents(node.content)
                yield from _rules(contents, parent, is_conditional=is_conditional or not is_certain)


def _selectors(prelude: list[Node]) -> list[str]:
    groups: list[list[Node]] = [[]]
    for token in prelude:
        if token == ",":
            groups.append([])
        elif token.type != "comment":
            groups[-1].append(token)
    return [tinycss2.serialize(group).strip() for group in groups]


def _declarations(nodes: Iterable[Node]) -> list[tuple[bool, str, str]]:
    declarations = []
    for node in nodes:
        if node.type == "declaration" and _WANTED.fullmatch(node.lower_name):
            value = tinycss2.serialize(token for token in node.value if token.type != "comment")
            declarations.append((node.important, _ALIASES.get(node.lower_name, node.lower_name), value.strip().lower()))
    return declarations

"""Takes out of a web page the text that no reader sees. What a click may open stays, and so does what is in doubt."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser, LexborNode
from tinycss2.color4 import Color, parse_color  # type: ignore[import-untyped]

from sixgate.plugins.documents.hidden.colours import BLACK, LEAST_OPACITY, SMALLEST_POINTS, WHITE, Colour, blends_in
from sixgate.plugins.documents.hidden.stylesheets import Style, Styles

_LENGTH = re.compile(r"(?<![\w.-])(-?(?:\d+\.?\d*|\.\d+))(px|pt|r?em|%|vw|vh|)(?=$|[\s/])")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "em": 16, "rem": 16, "%": 0.16, "vw": 10, "vh": 10}
_OFF_SCREEN_PIXELS = -999
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*\)")
_NO_AREA = re.compile(r"rect\((?:\s*[01](?:px)?[\s,]*){4}\)|inset\((?:50|100)%\)|circle\(0\w*%?\)|scale[xy]?\(0\)")
_CLEAR = ("", "none", "transparent", "inherit", "initial", "unset", "0 0")
_STYLING_ATTRIBUTES = frozenset(("hidden", "color", "text", "bgcolor", "background", "href"))
_MAY_HIDE = "style, link[rel~=stylesheet i], [style], [hidden], [color], [text], [bgcolor]"
_REMEMBERED = 4096  # a page's many elements share few styles, so each is worked out once

_FOR_SCREEN_READERS = re.compile(r"sr-only|visually-?hidden|screen-?reader", re.IGNORECASE)
_WIDGET = re.compile(
    r"faq|accordion|collaps|toggle|expand|spoiler|answer|carousel|slide|dropdown|modal|tooltip|read-?more"
    r"|(?<![a-z])tab(?!le)",
    re.IGNORECASE,
)
_OPENED_BY_FRAMEWORK = {"aria-labelledby", "popover", "x-show", "x-cloak", "v-show", "v-cloak", "ng-show", "ng-cloak"}
_POINTING = ("href", "aria-controls", "popovertarget", "data-target", "data-bs-target", "data-tab")
_CONTROL = "button, [onclick], [aria-expanded], [role=button], [data-toggle], [data-bs-toggle]"
_LABEL_CHARACTERS = 300
# The texts in a script, but for the names of classes that it adds and removes.
_SCRIPT_TEXT = re.compile(r"""(classList\.\w+\(|Class\(|)["'`]([^"'`\n]{1,200})["'`]""")


class _Look(Struct, frozen=True):
    """What an element hands down to its text and its children."""

    ink: Colour | None
    ground: Colour | None
    is_clear: bool = False
    is_invisible: bool = False
    pixels: float = 16
    variables: Style = frozendict()

    @property
    def is_unseen(self) -> bool:
        is_tiny = self.pixels < SMALLEST_POINTS * _PIXELS["pt"]
        return self.is_invisible or self.is_clear or is_tiny or blends_in(self.ink, self.ground)


def remove_hidden(page: LexborHTMLParser, linked: Mapping[str, str]) -> None:
    """`linked` has the style sheets that the page links to, by `href` or by file name."""
    if page.css_first(_MAY_HIDE) is None:
        return
    for node in list(_Page(page, linked).unseen()):
        node.decompose()


class _Page:
    def __init__(self, page: LexborHTMLParser, linked: Mapping[str, str]) -> None:
        self._page = page
        sheets = []
        self._lacks_a_sheet = False
        for node in page.css("style, link[rel~=stylesheet i]"):
            href = node.attributes.get("href") or ""
            text = node.text() if node.tag == "style" else linked.get(href, linked.get(href.rpartition("/")[2]))
            self._lacks_a_sheet |= text is None or "@import" in text
            if text and not (node.parent and node.parent.tag == "noscript"):
                sheets.append((text, (node.attributes.get("media") or "").strip().lower()))
        self._styles = Styles(page, sheets)
        scripts = [node.text() for node in page.css("script:not([type*=json])")]
        scripts += (node.attributes["onclick"] or "" for node in page.css("[onclick]"))
        self._has_scripts = bool(scripts)
        texts = [text for script in scripts for call, text in _SCRIPT_TEXT.findall(script) if not call]
        self._named_by_scripts = {*texts, *re.findall(r"[.#]([\w-]+)", " ".join(texts))}
        self._targets = {
            name.removeprefix("#")
            for attribute in (_POINTING if scripts else ("aria-controls", "popovertarget"))
            for node in page.css(f"[{attribute}]")
            for name in (node.attributes[attribute] or "").split()
        }

    def unseen(self) -> Iterator[LexborNode]:
        """Elements and texts, none of which is inside another."""
        is_dark = self._page.css_first("meta[name=color-scheme][content*=dark]") is not None
        start = _Look(None, None) if is_dark else _Look(BLACK, WHITE)
        waiting = [(self._page.root, start)] if self._page.root else []
        while waiting:
            node, inherited = waiting.pop()
            style = self._style(node, inherited)
            if _is_removed(style) and not self._may_appear(node, style):
                yield node
                continue
            look = self._look(node, style, inherited)
            children = list(node.iter(include_text=True))
            if any(child.is_element_node and self._is_backdrop(child) for child in children):
                look = replace(look, ground=None)
            is_unseen = look.is_unseen
            for child in children:
                if child.is_element_node and child.tag not in ("head", "script", "style", "svg"):
                    waiting.append((child, look))
                elif is_unseen and child.is_text_node and child.text().strip():
                    yield child

    def _style(self, node: LexborNode, inherited: _Look) -> Style:
        attributes = node.attributes
        style = self._styles.of(node)
        if not _STYLING_ATTRIBUTES.isdisjoint(attributes):
            defaults = {
                "display": "none" if "hidden" in attributes else None,
                "color": attributes.get({"font": "color", "body": "text"}.get(node.tag or "", "")),
                "background": attributes.get("bgcolor"),
                "background-image": attributes.get("background"),
            }
            if node.tag == "a" and "href" in attributes:
                defaults["color"] = "blue"
            style = frozendict({name: value.lower() for name, value in defaults.items() if value}) | style
        return _with_values(style, inherited.variables)

    def _look(self, node: LexborNode, style: Style, inherited: _Look) -> _Look:
        possible = frozenset(dict(self._styles.possible(node)))
        look = _styled(inherited, style, possible, self._lacks_a_sheet, "class" in node.attrs)
        if "visibility" in style:
            is_hidden = style["visibility"] in ("hidden", "collapse")
            look = replace(look, is_invisible=is_hidden and not self._may_appear(node, style))
        return look

    def _is_backdrop(self, node: LexborNode) -> bool:
        """Whether it is a picture or a panel that may lie behind the elements beside it."""
        if node.tag in ("p", "span", "a", "li", "td", "tr"):
            return False
        return self._styles.of(node).get("position") in ("absolute", "fixed") and not node.text().strip()

    def _may_appear(self, node: LexborNode, style: Style) -> bool:
        """Whether a reader can bring up a hidden element, as with a tab or a collapsed answer."""
        attributes = node.attributes
        classes = attributes.get("class") or ""
        if node.tag in ("html", "body") or _FOR_SCREEN_READERS.search(classes):
            return True
        if attributes.get("role") in ("tabpanel", "dialog", "tooltip") or attributes.get("hidden") == "until-found":
            return True
        if not _OPENED_BY_FRAMEWORK.isdisjoint(attributes) or node.id in self._targets:
            return True
        if any(name.startswith("animation") for name in style):
            return True
        changed = style | {name: value for name, value in self._styles.possible(node) if _reveals(name, value)}
        if changed != style and not _is_removed(changed) and changed.get("visibility") != "hidden":
            return True
        return self._has_scripts and self._is_scripted(node, style)

    def _is_scripted(self, node: LexborNode, style: Style) -> bool:
        if not self._named_by_scripts.isdisjoint(_names(node)) or node.css_first("main, h1"):
            return True
        is_faded = style.get("display") != "none"  # as things are that come in while the page is scrolled
        if is_faded and any(name.startswith(("trans", "data-")) for name in (*style, *node.attributes)):
            return True
        before = node.prev
        while before and not before.is_element_node:
            before = before.prev
        if before and before.css_matches(_CONTROL) and len(before.text(strip=True)) < _LABEL_CHARACTERS:
            return True
        if before and not self._named_by_scripts.isdisjoint(_names(before)):
            return True
        around = (node, before, node.parent, node.parent and node.parent.parent)
        return any(_WIDGET.search(name) for each in around if each and each.tag != "body" for name in _names(each))


def _names(node: LexborNode) -> list[str]:
    attributes = node.attributes if node.is_element_node else {}
    return f"{attributes.get('id') or ''} {attributes.get('class') or ''}".split()


def _reveals(name: str, value: str) -> bool:
    return value not in ("0", "0px", "hidden") and (name, value) != ("display", "none")


@lru_cache(_REMEMBERED)
def _with_values(style: Style, inherited: Style) -> Style:
    """With the value of each variable in its place."""

    def value_of(variable: re.Match[str]) -> str:
        return style.get(variable[1]) or inherited.get(variable[1], variable[0])

    return frozendict({name: _VARIABLE.sub(value_of, value)[:200] for name, value in style.items()})


@lru_cache(_REMEMBERED)
def _styled(look: _Look, style: Style, possible: frozenset[str], lacks_a_sheet: bool, has_class: bool) -> _Look:
    """With the variables, colours and size that a style sets. `possible` has the properties that may change later."""
    if variables := {name: value for name, value in style.items() if name.startswith("--")}:
        look = replace(look, variables=look.variables | variables)
    # A class that a missing style sheet defines may change any colour.
    is_unknown = lacks_a_sheet and not {"color", "background"} <= style.keys()
    if is_unknown or "dark" in style.get("color-scheme", ""):
        look = replace(look, ink=None, ground=None)
    look = _painted(look, style)
    if "color" in possible:
        look = replace(look, ink=None, is_clear=False)
    if any(name.startswith("background") for name in possible):
        look = replace(look, ground=None)
    if size := _LENGTH.search(style.get("font-size", "")):
        scale = look.pixels / 16 if size[2] in ("em", "%") else 1
        look = replace(look, pixels=float(size[1]) * _PIXELS[size[2]] * scale)
    elif "font-size" in {*style, *possible} or (lacks_a_sheet and has_class):
        look = replace(look, pixels=16)
    return look


@lru_cache(_REMEMBERED)
def _is_removed(style: Style) -> bool:
    """Whether nothing in an element is drawn, whatever its children declare."""
    if style.get("display") == "none" or style.get("content-visibility") == "hidden":
        return True
    if _pixels(style, "opacity") < LEAST_OPACITY and not style["opacity"].endswith("%"):
        return True
    if any(_NO_AREA.search(style.get(name, "")) for name in ("clip", "clip-path", "transform")):
        return True
    is_placed = style.get("position", "static") != "static"
    offsets = ("text-indent", "left", "top") if is_placed else ("text-indent",)
    if any(_pixels(style, name) <= _OFF_SCREEN_PIXELS for name in offsets):
        return True
    is_cut = any(style.get(name) in ("hidden", "clip") for name in ("overflow", "overflow-x", "overflow-y"))
    is_padded = any(name.startswith("padding") and _pixels(style, name) > 1 for name in style)
    sizes = ("height", "max-height", "width", "max-width")
    return is_cut and not is_padded and any(_pixels(style, name) <= 1 for name in sizes)


def _pixels(style: Style, name: str) -> float:
    length = _LENGTH.fullmatch(style.get(name, ""))
    if length is None:
        return float("inf")
    return float(length[1]) * (10 if length[2] == "%" else _PIXELS[length[2]])


def _painted(look: _Look, style: Style) -> _Look:
    """With the colours that a style sets."""
    if style.get("color", "inherit") not in ("inherit", "unset", "currentcolor"):
        ink, opacity = _colour(style["color"])
        look = replace(look, ink=ink, is_clear=opacity < LEAST_OPACITY)
    if style.get("position") in ("absolute", "fixed"):
        look = replace(look, ground=None)
    background = style.get("background", "")
    if background not in _CLEAR:
        ground, opacity = (look.ink, 1.0) if background == "currentcolor" else _colour(background)
        if opacity:
            look = replace(look, ground=ground if opacity == 1 else None)
    effects = ("background-image", "text-shadow", "box-shadow", "-webkit-text-stroke", "mix-blend-mode")
    if "gradient(" in background or "url(" in background or any(style.get(name, "") not in _CLEAR for name in effects):
        look = replace(look, ground=None, is_clear=False)  # clear letters may be filled with the picture
    return look


@lru_cache(_REMEMBERED)
def _colour(value: str) -> tuple[Colour | None, float]:
    """A colour and its opacity."""
    parsed = parse_color(value)
    if not isinstance(parsed, Color):
        return None, 1
    if parsed.space not in ("srgb", "hsl", "hwb"):
        return None, parsed.alpha
    red, green, blue = (part or 0 for part in parsed.to("srgb").coordinates)
    return (red, green, blue), parsed.alpha

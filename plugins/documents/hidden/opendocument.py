"""Takes out of an OpenDocument file its comments, its speaker's notes and the text that its reader does not see."""

from xml.etree.ElementTree import Element

from sixgate.plugins.documents.hidden.colours import SMALLEST_POINTS, WHITE, Colour, blends_in, from_hex
from sixgate.plugins.documents.hidden.elements import attribute

_ASIDES = ("annotation", "notes")
_SHAPES = ("frame", "custom-shape", "rect", "ellipse", "polygon", "path", "g")

type _Properties = dict[str, str]


class OpenDocumentStyles:
    """The styles that these parts of a file define. With `hidden_parts`, comments, notes and hidden slides stay."""

    def __init__(self, *parts: Element, hidden_parts: bool = False) -> None:
        self._hidden_parts = hidden_parts
        self._styles = {
            attribute(each, "name"): each for part in reversed(parts) for each in part.iterfind(".//{*}style")
        }
        self._masters = {attribute(each, "name"): each for part in parts for each in part.iterfind(".//{*}master-page")}
        self._known: dict[str | None, _Properties] = {None: {}}
        papers = {_filled(_attributes(each), WHITE) for part in parts for each in part.iterfind(".//{*}page-layout/*")}
        self._paper = None if papers - {WHITE} else WHITE

    def empty_unseen(self, body: Element) -> None:
        """Empty whatever a reader of this body does not see."""
        shapes = (each for each in body.iter() if _name(each) in _SHAPES)
        has_floating = any(attribute(each, "anchor-type") not in (None, "as-char") for each in shapes)
        self._empty(body, {}, None if has_floating else self._paper)

    def is_hidden(self, element: Element) -> bool:
        """Whether a slide, a shape or a text is switched off, by its style or by itself."""
        own = self._properties(attribute(element, "style-name"))
        return any(
            each.get("display") == "none" or each.get("visibility") == "hidden" for each in (own, _attributes(element))
        )

    def shown_in_cell(self, cell: Element, style: str | None) -> str | None:
        """What can be read of a spreadsheet's cell in this style, or None if all of it can."""
        properties = self._properties(style)
        ground = _filled(properties, WHITE)
        if "condition" in properties or not (_is_illegible(properties, ground) or any(map(len, cell))):
            return None
        paragraphs = cell.findall("{*}p")
        whole = ["".join(each.itertext()) for each in paragraphs]
        for paragraph in paragraphs:
            self._empty(paragraph, properties, ground)
        shown = ["".join(each.itertext()) for each in paragraphs]
        return None if shown == whole else " ".join(shown).strip()

    def _empty(self, element: Element, inherited: _Properties, ground: Colour | None) -> None:
        own = self._properties(attribute(element, "style-name"))
        is_aside = _name(element) in _ASIDES
        if is_aside and self._hidden_parts:
            return
        stays = self._hidden_parts and _name(element) == "page"
        if is_aside or _name(element) == "hidden-text" or (self.is_hidden(element) and not stays):
            element.text = None
            del element[:]  # its tail is the text that follows it, and stays
            return
        if _name(element) == "page":
            ground = self._slide_ground(element)
        elif _name(element) in _SHAPES and _name(element) != "frame" and "fill" not in own:
            ground = None  # it has the program's default fill
        else:
            ground = _filled(own, ground)
        properties = inherited | own
        is_unseen = _is_illegible(properties, ground)
        if is_unseen:
            element.text = None
        for child in element:
            self._empty(child, properties, ground)
            if is_unseen:
                child.tail = None

    def _slide_ground(self, slide: Element) -> Colour | None:
        """Unknown if a picture or a filled shape may be behind the text."""
        master = self._masters.get(attribute(slide, "master-page-name"))
        ground: Colour | None = WHITE
        layers = [slide] if master is None else [master, slide]
        for layer in layers:
            ground = _filled(self._properties(attribute(layer, "style-name")), ground)
        for shape in (shape for layer in layers for shape in layer if _name(shape) in _SHAPES):
            is_text = _name(shape) == "frame" and shape.find("{*}text-box") is not None
            fill = self._properties(attribute(shape, "style-name")).get("fill", "none" if is_text else "")
            if fill != "none" or shape.find(".//{*}image") is not None:
                return None
        return ground

    def _properties(self, name: str | None) -> _Properties:
        if name not in self._known:
            self._known[name] = {}  # in case a style is its own ancestor
            style = self._styles.get(name)
            if style is not None:
                properties = dict(self._properties(attribute(style, "parent-style-name")))
                for group in style:
                    properties |= _attributes(group)
                self._known[name] = properties
        return self._known[name]


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _attributes(element: Element) -> _Properties:
    found = {key.rpartition("}")[2]: value for key, value in element.items()}
    if _name(element) != "text-properties":
        found.pop("color", None)
    elif found.get("background-color") == "transparent":
        del found["background-color"]  # the shading of its paragraph or cell still shows
    if "color" in found:
        found.setdefault("use-window-font-color", "false")
    if any(attribute(picture, "href") for picture in element.iterfind("{*}background-image")):
        found["fill"] = "bitmap"
    return found


def _filled(properties: _Properties, ground: Colour | None) -> Colour | None:
    fill = properties.get("fill", "none")
    if fill not in ("none", "solid") or properties.get("opacity", "100%") != "100%":
        return None
    colour = from_hex(properties.get("background-color"))
    return colour or (from_hex(properties.get("fill-color")) if fill == "solid" else ground)


def _is_illegible(properties: _Properties, ground: Colour | None) -> bool:
    size = properties.get("font-size", "")
    if size.endswith("pt") and float(size.removesuffix("pt")) < SMALLEST_POINTS:
        return True
    is_automatic = properties.get("use-window-font-color") == "true"
    return not is_automatic and blends_in(from_hex(properties.get("color")), ground)

"""When text cannot be made out. Every format's reader judges by the same measures."""

import colorsys
import re
lazy from xml.etree.ElementTree import Element

type Colour = tuple[float, float, float]
"""Red, green and blue, each from 0 to 1. Where None stands in its place, the file does not tell the colour."""

WHITE: Colour = (1, 1, 1)
BLACK: Colour = (0, 0, 0)
SMALLEST_POINTS = 2
"""Smaller letters look like a line or specks."""
LEAST_OPACITY = 0.05
LEAST_DIFFERENCE = 0.05
"""In any one of red, green and blue. Pale grey on white is still read."""

_HEX = re.compile(r"#?(?:[0-9a-fA-F]{2})?([0-9a-fA-F]{6})")


def blends_in(ink: Colour | None, ground: Colour | None) -> bool:
    """Whether text cannot be told from what is behind it. False if either colour is unknown."""
    if ink is None or ground is None:
        return False
    return all(abs(one - other) < LEAST_DIFFERENCE for one, other in zip(ink, ground, strict=True))


def from_bytes(red: int, green: int, blue: int) -> Colour:
    """From parts that go up to 255."""
    return red / 255, green / 255, blue / 255


def from_hex(text: str | None) -> Colour | None:
    """From `RRGGBB`, `#RRGGBB` or Excel's `AARRGGBB`."""
    found = _HEX.fullmatch(text or "")
    return from_bytes(*bytes.fromhex(found[1])) if found else None


def lightened(colour: Colour, factor: float, offset: float) -> Colour:
    """A lighter or darker variant, as Office makes them of a theme's colours."""
    hue, lightness, saturation = colorsys.rgb_to_hls(*colour)
    return colorsys.hls_to_rgb(hue, min(max(lightness * factor + offset, 0), 1), saturation)


def theme_colours(theme: Element) -> dict[str, Colour | None]:
    """An Office theme's colours by name, such as `dk1` and `accent2`."""
    return {
        slot.tag.rpartition("}")[2]: from_hex(colour.get("lastClr") or colour.get("val"))
        for slot in theme.iterfind("{*}themeElements/{*}clrScheme/*")
        for colour in slot
    }

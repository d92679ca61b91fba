"""Reading the XML of office files."""

lazy from xml.etree.ElementTree import Element


def attribute(element: Element, name: str) -> str | None:
    """An attribute of an XML element, in whichever namespace."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), None)

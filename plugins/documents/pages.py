"""HTML as Markdown. Word, OpenDocument, EPUB and e-mail come this way too."""

import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urljoin

lazy from bs4 import BeautifulSoup
lazy from markdownify import MarkdownConverter
lazy from selectolax.lexbor import LexborHTMLParser, LexborNode

lazy from sixgate.plugins.documents.hidden.html import remove_hidden

_NOT_CONTENT = ["script", "style", "noscript", "template", "svg", "iframe", "nav", "select"]


def page_text(
    html: str, url: str = "", invisible_text: bool = True, stylesheets: Mapping[str, str] | None = None
) -> str:
    """A web page's title and main part, without its menus, footer, scripts and styles."""
    page = _parsed(html, url, invisible_text, stylesheets or {})
    page.strip_tags(["footer"], recursive=True)
    text = _markdown(page.css_first("main") or page.body)
    title = page.css_first("title")
    heading = " ".join(title.text().split()) if title else ""
    has_heading = text.startswith("# ") or "\n# " in text
    return f"# {heading}\n\n{text}".strip() if heading and not has_heading else text


def html_text(html: str, invisible_text: bool = True, stylesheets: Mapping[str, str] | None = None) -> str:
    """All the text of a document that is held as HTML. `stylesheets` has those that came with it, by file name."""
    return _markdown(_parsed(html, "", invisible_text, stylesheets or {}).body)


def _parsed(html: str, url: str, invisible_text: bool, stylesheets: Mapping[str, str]) -> LexborHTMLParser:
    page = LexborHTMLParser(html)
    if not invisible_text:
        remove_hidden(page, stylesheets)
    page.strip_tags(_NOT_CONTENT, recursive=True)
    if base := page.css_first("base[href]"):
        url = _target(base, url)
    for link in page.css("a[href]"):
        link.attrs["href"] = _target(link, url)
    for link in page.css("a[title]"):
        del link.attrs["title"]
    for image in page.css("img"):
        if description := " ".join((image.attrs.get("alt") or "").split()):
            image.insert_before(f"(Image: {description})")
        image.decompose()
    return page


def _target(link: LexborNode, url: str) -> str:
    written = (link.attrs["href"] or "").strip()
    if written and not written.lower().startswith(("#", "javascript:", "data:")):
        with suppress(ValueError):
            return urljoin(url, written).replace(" ", "%20")
    return ""


def _markdown(node: LexborNode | None) -> str:
    soup = BeautifulSoup((node.html or "") if node else "", "html.parser")
    # A table that lays out a page would put all of the page on one line.
    for table in soup.find_all("table"):
        if table.get("role") == "presentation" or table.find(["table", "h1", "h2"]):
            for part in table.find_all(["tbody", "tr", "td", "th"]):
                if part.find_parent("table") is table:
                    part.name = "div"
            table.name = "div"
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        sup_symbol="^",
        strip=["b", "strong", "i", "em"],  # emphasis within a phrase would hide it from a search
    )
    lines = converter.convert_soup(soup).replace("\xa0", " ").split("\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)).strip()

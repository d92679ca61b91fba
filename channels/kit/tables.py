"""Tables, for platforms that have none."""

lazy from unicodedata import east_asian_width

from sixgate.channels.kit.richtext import RichText, Writer

WIDEST_GRID = 60  # columns; a wider grid wraps on a phone and is harder to read than plain rows

Row = list[RichText]


def write_table(out: Writer, rows: list[Row]) -> None:
    """A monospaced grid if it is narrow and loses no meaning that way; otherwise a line for each row."""
    if grid := _grid(rows):
        out.open("code_block")
        out.write(grid)
        out.close("code_block")
        return
    for row in rows:
        out.gap("\n")
        for column, cell in enumerate(row):
            out.write(" | " if column else "")
            out.include(cell)


def _grid(rows: list[Row]) -> str | None:
    if any(len(row) != len(rows[0]) for row in rows):
        return None
    if any(span.style in ("link", "strikethrough") for row in rows for cell in row for span in cell.spans):
        return None
    widths = [max(_width(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    if sum(widths) + 3 * (len(widths) - 1) > WIDEST_GRID:
        return None
    header, *body = (
        " | ".join(cell.text + " " * (width - _width(cell.text)) for cell, width in zip(row, widths, strict=True))
        for row in rows
    )
    rule = "-+-".join("-" * width for width in widths)
    return "\n".join(line.rstrip() for line in (header, rule, *body))


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(2 if east_asian_width(char) in "WF" else 1 for char in text)

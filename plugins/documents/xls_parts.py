"""Finding what an .xls workbook has besides its cells. The numbers are those of Microsoft's [MS-XLS]."""

import io
import struct
from collections.abc import Iterator

lazy from xlrd.compdoc import CompDoc  # type: ignore[import-untyped]

_HEADER = struct.Struct("<HH")  # a record's type and length
_NOTE = 0x1C
_OBJECT = 0x5D
_OBJECT_KINDS = {5: "charts", 8: "pictures"}


def kinds_in_xls(data: bytes) -> set[str]:
    """Which of "pictures", "charts" and "comments" it has. xlrd's sheets show neither of the first two."""
    kinds = set()
    for record_type, body in _records(data):
        if record_type == _NOTE:
            kinds.add("comments")
        elif record_type == _OBJECT:
            kinds.add(_OBJECT_KINDS.get(int.from_bytes(body[4:6], "little"), ""))
    return kinds - {""}


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    container = CompDoc(data, logfile=io.StringIO())
    stream = container.get_named_stream("Workbook") or container.get_named_stream("Book") or b""
    position = 0
    while position + _HEADER.size <= len(stream):
        record_type, length = _HEADER.unpack_from(stream, position)
        start = position + _HEADER.size
        position = start + length
        yield record_type, stream[start:position]

"""Lays a flowchart out in rows, from top to bottom, for a template to draw as SVG."""

import itertools
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable
lazy import statistics

_CHARACTER = 7.3  # pixels, in the 12-pixel monospace type that the stylesheet sets
_LINE = 16
_PADDING = 16
_GAP = 18


class Flowchart(Protocol):
    """Nodes as (text, shape), and arrows as (start, end, label). An arrow to an earlier node is a loop's way back."""

    nodes: list[tuple[str, str]]
    arrows: list[tuple[int, int, str]]


@runtime_checkable
class HasChart(Protocol):
    """A delegate that can be drawn, as workflows and teams can."""

    def chart(self) -> Flowchart: ...


@dataclass(eq=False)
class Box:
    """A node; or with no shape, a place that is kept free for an arrow and its label. `x` and `y` are its centre."""

    lines: list[str]
    shape: str = ""
    above: list[Box] = field(default_factory=list)
    x: float = 0
    y: float = 0

    @property
    def width(self) -> float:
        """In pixels."""
        return max(map(_columns, self.lines), default=0) * _CHARACTER + (2 * _PADDING if self.shape else 8)

    @property
    def height(self) -> float:
        """In pixels."""
        return len(self.lines) * _LINE + (_PADDING if self.shape else 0)


@dataclass(frozen=True)
class Drawing:
    """Boxes, and the SVG path of each arrow. `x` runs from `-width / 2` to `width / 2`."""

    boxes: list[Box]
    paths: list[str]
    ways_back: list[str]
    width: float
    height: float


def lay_out(chart: Flowchart) -> Drawing:
    """Nodes take every second row. An arrow takes a place in each row that it crosses, so it runs through no node."""
    nodes = [Box(textwrap.wrap(text, 18), shape) for text, shape in chart.nodes]
    levels = [0] * len(nodes)
    for start, end, _ in sorted(chart.arrows):
        if start < end:
            levels[end] = max(levels[end], levels[start] + 2)
    rows: dict[int, list[Box]] = defaultdict(list)
    for level, node in zip(levels, nodes, strict=True):
        rows[level].append(node)

    routes = []
    for start, end, label in chart.arrows:
        if start < end:
            route = [nodes[start]]
            for level in range(levels[start] + 1, levels[end]):
                route.append(Box(textwrap.wrap(label, 14) if len(route) == 1 else [], above=[route[-1]]))
                rows[level].append(route[-1])
            nodes[end].above.append(route[-1])
            routes.append([*route, nodes[end]])

    height = _place([rows[level] for level in sorted(rows)])
    boxes = [box for row in rows.values() for box in row]
    edge = max(abs(box.x) + box.width / 2 for box in boxes)
    loops = [(start, end) for start, end, _ in chart.arrows if start >= end]
    # Each loop has a lane to the left of everything, and an inner loop's is the nearer.
    heads = sorted({end for _, end in loops}, reverse=True)
    ways_back = [_way_back(nodes[start], nodes[end], -edge - _GAP * (heads.index(end) + 1)) for start, end in loops]
    return Drawing(boxes, list(map(_path, routes)), ways_back, 2 * (edge + _GAP * len(heads)) + _GAP, height)


def _place(rows: Sequence[list[Box]]) -> float:
    """Put each box under those that lead to it, as nearly as its neighbours allow. Returns the whole height."""
    y = 2.0
    for row in rows:
        wanted = {box: statistics.fmean(each.x for each in box.above) if box.above else 0 for box in row}
        row.sort(key=wanted.__getitem__)
        row[0].x = wanted[row[0]]
        for left, box in itertools.pairwise(row):
            box.x = max(wanted[box], left.x + (left.width + box.width) / 2 + _GAP)
        drift = statistics.fmean(box.x - wanted[box] for box in row)
        height = max(box.height for box in row)
        for box in row:
            box.x -= drift
            box.y = y + height / 2
        y += height + _GAP
    return y


def _way_back(start: Box, end: Box, lane: float) -> str:
    below = start.y + start.height / 2
    return f"M{start.x - 12:.0f} {below:.0f}v{_GAP // 2}H{lane:.0f}V{end.y:.0f}H{end.x - end.width / 2:.0f}"


def _path(route: Sequence[Box]) -> str:
    """Curves from the edge of each box to the next."""
    first, *between, last = route
    points = [(first.x, first.y + first.height / 2)]
    for box in between:
        if box.lines or len(between) > 1:  # a short, bare arrow has nothing to pass
            points += [(box.x, box.y - box.height / 2), (box.x, box.y + box.height / 2)]
    points.append((last.x, last.y - last.height / 2))
    path = "M{:.0f} {:.0f}".format(*points[0])
    for (x0, y0), (x1, y1) in itertools.pairwise(points):
        middle = (y0 + y1) / 2
        path += f"C{x0:.0f} {middle:.0f} {x1:.0f} {middle:.0f} {x1:.0f} {y1:.0f}"
    return path


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)

"""Where things lie on a page or a slide."""

from typing import NamedTuple


class Box(NamedTuple):
    """An upright rectangle, by its lowest and highest coordinates."""

    x0: float
    y0: float
    x1: float
    y1: float

    def overlaps(self, other: Box) -> bool:
        """Whether the two share any area."""
        return self.x0 < other.x1 and other.x0 < self.x1 and self.y0 < other.y1 and other.y0 < self.y1

    def holds(self, other: Box) -> bool:
        """Whether all of the other lies within this one."""
        return self.x0 <= other.x0 and self.y0 <= other.y0 and other.x1 <= self.x1 and other.y1 <= self.y1

    @property
    def area(self) -> float:
        """Its width times its height."""
        return (self.x1 - self.x0) * (self.y1 - self.y0)

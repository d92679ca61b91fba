"""What a folder and a site have in common."""

from typing import NamedTuple, Protocol

from sixgate.gateway import SixgateError
from sixgate.plugins.documents import Document

MAX_CHARACTERS = 5_000_000
READER = "knowledge"
"""Takes the place of a person where work is shared out fairly."""


class Unavailable(SixgateError):
    """A source or a document cannot be reached just now, so what was indexed stays and it is tried again."""


class Listed(NamedTuple):
    """A document that a source has."""

    stamp: str
    """Changes when the document may have."""
    problem: str = ""
    """Why it is not to be read, if the listing tells that already."""
    is_over_limit: bool = False


class Source(Protocol):
    """Where documents come from."""

    async def listing(self) -> dict[str, Listed]:
        """Every document by its path. Raises `Unavailable`."""

    async def read(self, path: str) -> Document:
        """One document of the latest listing. Raises `Unreadable` or `Unavailable`."""

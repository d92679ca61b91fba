"""What the embedder needs of whatever computes its vectors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

import trio

from sixgate.gateway import Turn

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

type Vectors = NDArray[np.float32]
"""A row of length 1 for each text, so that a dot product is a cosine."""


class Backend(Protocol):
    """An endpoint, or the embedded model."""

    model: str
    """Changes when the vectors would."""
    batch_characters: int
    """The most text to send at once."""
    query_characters: int
    """The most of a query to read, since somebody waits for its vector."""

    async def load(self, nursery: trio.Nursery) -> None:
        """Get ready, leaving any lasting task in the nursery. Raises `SixgateError`."""

    async def embed(self, texts: Sequence[str], payer: Turn | None) -> Vectors:
        """Make one attempt. Raises `ModelError`, or `Refused` if the payer's budget is used up."""

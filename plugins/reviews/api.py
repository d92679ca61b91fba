"""The HTTP routes for items, written answers and saved cases."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated
from urllib.parse import parse_qsl, urlsplit

import msgspec
from msgspec import Meta, Struct

from sixgate.gateway import ApiCall, ApiError, Endpoint, Host, Refused
from sixgate.plugins.memory.knowledge.written import WrittenAnswer
from sixgate.plugins.reviews.access import Forbidden
from sixgate.plugins.reviews.cases import Checks, SavedCase
from sixgate.plugins.reviews.items import Item
from sixgate.plugins.reviews.kinds import Kind
from sixgate.plugins.reviews.reviews import Listing, NotFound, Reviews


class _Query(Struct, forbid_unknown_fields=True):
    kind: Kind | None = None
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=1, le=100)] = 20


class Dismissal(Struct, forbid_unknown_fields=True):
    """Whether to dismiss the item's whole group."""

    group: bool = False


class RightAnswer(Struct, forbid_unknown_fields=True):
    """The answer that the question should have had."""

    text: str


class ReviewsApi:
    """Each handler acts as the caller."""

    def __init__(self, host: Host) -> None:
        self._reviews = host.shared(Reviews)

    def endpoints(self) -> list[Endpoint]:
        """The routes, for `sixgate_endpoints`."""
        return [
            Endpoint("GET", "/reviews", self.list_reviews),
            Endpoint("GET", "/written-answers", self.list_answers),
            Endpoint("GET", "/saved-cases", self.list_cases),
            Endpoint("DELETE", "/written-answers/{id}", self.remove_answer),
            Endpoint("DELETE", "/saved-cases/{id}", self.remove_case),
            Endpoint("GET", "/reviews/{id}", self.get_review),
            Endpoint("POST", "/reviews/{id}/dismiss", self.dismiss_review),
            Endpoint("POST", "/reviews/{id}/answer", self.write_answer, status=201),
            Endpoint("POST", "/reviews/{id}/case", self.save_case, status=201),
        ]

    async def list_reviews(self, call: ApiCall) -> Listing:
        """List the open items in groups, the largest first. The query takes `kind`, `offset` and `limit`."""
        with _as_statuses():
            query = msgspec.convert(dict(parse_qsl(urlsplit(call.request.url).query)), _Query, strict=False)
            return await self._reviews.listing(call.sender, kind=query.kind, offset=query.offset, limit=query.limit)

    async def get_review(self, call: ApiCall, id: str) -> Item:
        """Show one item."""
        with _as_statuses():
            return await self._reviews.item(call.sender, _number(id))

    async def dismiss_review(self, call: ApiCall, body: Dismissal, id: str) -> dict[str, int]:
        """Take an item, or its group, off the list."""
        with _as_statuses():
            return {"dismissed": await self._reviews.dismiss(call.sender, _number(id), group=body.group)}

    async def write_answer(self, call: ApiCall, body: RightAnswer, id: str) -> WrittenAnswer:
        """Write the right answer to an item's question."""
        with _as_statuses():
            return await self._reviews.answer(call.sender, _number(id), body.text)

    async def save_case(self, call: ApiCall, body: Checks, id: str) -> SavedCase:
        """Save an item's question as a case."""
        with _as_statuses():
            return await self._reviews.save_case(call.sender, _number(id), body)

    async def list_answers(self, call: ApiCall) -> list[WrittenAnswer]:
        """List the written answers."""
        with _as_statuses():
            return await self._reviews.answers(call.sender)

    async def list_cases(self, call: ApiCall) -> list[SavedCase]:
        """List the saved cases."""
        with _as_statuses():
            return await self._reviews.cases(call.sender)

    async def remove_answer(self, call: ApiCall, id: str) -> dict[str, bool]:
        """Take a written answer out of use."""
        with _as_statuses():
            await self._reviews.remove_answer(call.sender, _number(id))
        return {"removed": True}

    async def remove_case(self, call: ApiCall, id: str) -> dict[str, bool]:
        """Delete a saved case."""
        with _as_statuses():
            await self._reviews.remove_case(call.sender, _number(id))
        return {"removed": True}


def _number(id: str) -> int:
    try:
        return int(id)
    except ValueError:
        raise NotFound from None


@contextmanager
def _as_statuses() -> Iterator[None]:
    try:
        yield
    except NotFound as error:
        raise ApiError(404, str(error)) from None
    except Forbidden as error:
        raise ApiError(403, str(error)) from None
    except (Refused, msgspec.ValidationError) as error:
        raise ApiError(400, str(error)) from None

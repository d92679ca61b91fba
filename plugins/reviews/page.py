"""The console's Reviews page. `Reviews` checks the viewer's rights and writes the audit log."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from sixgate.gateway import ActionResult, ApiError, ConsolePage, ConsoleRequest, ConsoleView, Host, Viewer
from sixgate.plugins.reviews import access, wording
from sixgate.plugins.reviews.cases import Checks
from sixgate.plugins.reviews.kinds import Kind
from sixgate.plugins.reviews.reviews import MOST_LISTED, NotFound, Reviews

_GROUPS = 20
_ROWS = 50
_KIND_NAMES: dict[Kind, str] = {
    "bad": "rated bad",
    "handoff": "handed off",
    "unanswered": "not in the documents",
    "grade": "low grade",
    "failed": "failed",
}
_CHECK_NAMES = {
    "contains": "Must contain",
    "lacks": "Must not contain",
    "cites": "Must cite the document",
    "calls": "Must call the tool",
    "judge": "A judge must find true",
}


class _Query(Struct):
    kind: Kind | None = None
    offset: Annotated[int, Meta(ge=0)] = 0


class _Target(Struct):
    id: int
    text: str = ""


class _Targets(Struct):
    ids: Annotated[str, Meta(pattern=r"^[0-9]{1,18}( [0-9]{1,18})*$")]


class ReviewsPage:
    """The items that need a look, and the written answers and saved cases that come of them."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._reviews = host.shared(Reviews)

    def page(self) -> ConsolePage:
        """For `sixgate_console_pages`."""
        return ConsolePage(
            name="reviews",
            title="Reviews",
            folder=Path(__file__).parent,
            views={"": self._groups, "answers": self._answers, "cases": self._cases, "{id}": self._item},
            actions={
                "dismiss": self._dismiss,
                "answer": self._answer,
                "save-case": self._save_case,
                "remove-answer": self._remove_answer,
                "remove-case": self._remove_case,
            },
            allows=self._allows,
            waiting=lambda viewer: self._reviews.count(viewer.person),
            order=40,
        )

    def _allows(self, viewer: Viewer) -> bool:
        rights = viewer.rights
        return access.is_moderator(self._host, rights) and rights.commands.permits("reviews", "/reviews")

    async def _view(self, request: ConsoleRequest, template: str, title: str = "", **context: object) -> ConsoleView:
        reviewer = await access.reviewer(self._host, request.viewer.person)
        kinds = {kind: _KIND_NAMES[kind] for kind in reviewer.kinds}
        shared = {"is_owner": reviewer.is_owner, "kinds": kinds, "checks": _CHECK_NAMES}
        return ConsoleView(template, shared | context, title)

    async def _groups(self, request: ConsoleRequest) -> ConsoleView:
        query = request.parse(_Query)
        listing = await self._reviews.listing(
            request.viewer.person, kind=query.kind, offset=query.offset, limit=_GROUPS
        )
        names = await self._host.sessions.names(item.sender for group in listing.groups for item in group.items)
        return await self._view(
            request, "groups.html", listing=listing, names=names, offset=query.offset, size=_GROUPS, most=MOST_LISTED
        )

    async def _item(self, request: ConsoleRequest, id: str) -> ConsoleView:
        try:
            item = await self._reviews.item(request.viewer.person, int(id))
        except ValueError, NotFound:
            raise ApiError(404, str(NotFound())) from None
        names = await self._host.sessions.names([item.sender])
        return await self._view(request, "item.html", f"Review {item.id}", item=item, names=names)

    async def _answers(self, request: ConsoleRequest) -> ConsoleView:
        answers = await self._reviews.answers(request.viewer.person)
        offset = request.parse(_Query).offset
        return await self._view(request, "answers.html", answers=answers[::-1], offset=offset, size=_ROWS)

    async def _cases(self, request: ConsoleRequest) -> ConsoleView:
        cases = await self._reviews.cases(request.viewer.person)
        offset = request.parse(_Query).offset
        can_run = "evaluation" in self._host.config.registry.named("sixgate_sections")
        return await self._view(request, "cases.html", cases=cases[::-1], offset=offset, size=_ROWS, can_run=can_run)

    async def _dismiss(self, request: ConsoleRequest) -> ActionResult:
        # The form names each item, so that one which joined the group after the page was drawn stays open.
        ids = [int(id) for id in request.parse(_Targets).ids.split()]
        count = await self._reviews.dismiss_each(request.viewer.person, ids)
        return ActionResult(wording.of_dismissal(count) if count else "That was closed already.", audit=False)

    async def _answer(self, request: ConsoleRequest) -> ActionResult:
        form = request.parse(_Target)
        answer = await self._reviews.answer(request.viewer.person, form.id, form.text)
        return ActionResult(wording.of_answer(answer).replace("`", ""), audit=False)

    async def _save_case(self, request: ConsoleRequest) -> ActionResult:
        checks = Checks(**{name: _lines(request.form.get(name, "")) for name in _CHECK_NAMES})
        saved = await self._reviews.save_case(request.viewer.person, request.parse(_Target).id, checks)
        return ActionResult(wording.of_case(saved.id), audit=False)

    async def _remove_answer(self, request: ConsoleRequest) -> ActionResult:
        await self._reviews.remove_answer(request.viewer.person, request.parse(_Target).id)
        return ActionResult("The answer is no longer in use.", audit=False)

    async def _remove_case(self, request: ConsoleRequest) -> ActionResult:
        await self._reviews.remove_case(request.viewer.person, request.parse(_Target).id)
        return ActionResult("The case is removed.", audit=False)


def _lines(text: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in text.splitlines() if line.strip())

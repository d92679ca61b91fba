"""The one object behind the chat command, the shell command, the API and the console."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Literal

from msgspec import Struct, structs

from sixgate.gateway import Allowed, AuditEntry, Host, Refused, Sql, notice
from sixgate.gateway.text import valid_unicode
from sixgate.plugins.memory.knowledge.settings import configured
from sixgate.plugins.memory.knowledge.written import WrittenAnswer, WrittenAnswers
from sixgate.plugins.reviews import access, items
from sixgate.plugins.reviews.items import Details, Item
from sixgate.plugins.reviews.keeper import TEXT_CHARACTERS, Keeper
from sixgate.plugins.reviews.kinds import Kind
lazy from sixgate.plugins.evaluation.cases import Case
lazy from sixgate.plugins.reviews import cases
lazy from sixgate.plugins.reviews.cases import Checks, SavedCase
lazy from sixgate.plugins.reviews.grouping import Grouper
lazy from sixgate.plugins.reviews.handoffs import HandoffItems

MOST_LISTED = 5000
_SHOWN_OF_GROUP = 5
_PAGE = 200
_ABOVE_ANY_ID = 2**63 - 1


class NotFound(Refused):
    """There is no such item, answer or case, or none that this person may see."""

    def __init__(self) -> None:
        super().__init__(notice("There is nothing with that number."))


class Group(Struct, frozen=True):
    """Open items with similar questions."""

    ids: list[int]
    """Of all of them, newest first."""
    items: list[Item]
    """The newest few."""


class Listing(Struct, frozen=True):
    """One page of groups, the largest first."""

    groups: list[Group]
    total_groups: int
    total_items: int
    """At most `MOST_LISTED`. Older items appear as newer ones are closed."""


class Reviews:
    """Get it from `host.shared(Reviews)`.

    `person` is whoever acts, as `platform:id`, or `OPERATOR` at the shell. Each method checks that person's rights,
    raising `Refused`, and writes what they saw or changed to the audit log.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._store = host.store
        self._written = host.shared(WrittenAnswers)
        self._groupers: dict[tuple[Kind, ...], Grouper] = defaultdict(lambda: Grouper(host))
        self._handoffs = HandoffItems(host, host.shared(Keeper).details)

    async def listing(
        self, person: str, *, kind: Kind | None = None, since: float = 0, offset: int = 0, limit: int = 20
    ) -> Listing:
        """The open items that the person may see, grouped. `offset` and `limit` count groups."""
        reviewer = await access.reviewer(self._host, person)
        groups = await self._groups(reviewer, kind, since)
        page = await self._with_items(reviewer, groups[offset : offset + limit])
        shown = " ".join(str(item.id) for group in page for item in group.items)
        await self._host.people.audit.add(self._entry(person, "viewed", "reviews", shown))
        return Listing(page, len(groups), sum(map(len, groups)))

    async def count(self, person: str) -> int:
        """How many open items the person may see, up to `MOST_LISTED`. It shows nothing, so it is not audited."""
        reviewer = await access.reviewer(self._host, person)
        return await self._store.run(items.count_open, reviewer.kinds, MOST_LISTED)

    async def item(self, person: str, id: int) -> Item:
        """One item, open or closed. Raises `NotFound`."""
        item = await self._visible(person, id)
        await self._host.people.audit.add(self._entry(person, "viewed", f"review {id}"))
        return item

    async def dismiss(self, person: str, id: int, *, group: bool = False) -> int:
        """Take an item off the list, or with `group` all that are grouped with it. Returns how many were open."""
        await self._visible(person, id)
        ids = [id]
        if group:
            groups = await self._groups(await access.reviewer(self._host, person), None, 0)
            ids = next((each for each in groups if id in each), ids)
        return await self.dismiss_each(person, [id, *(each for each in ids if each != id)])

    async def dismiss_each(self, person: str, ids: Sequence[int]) -> int:
        """Take these items off the list, if the person may see them. Returns how many were open."""
        reviewer = await access.reviewer(self._host, person)
        entry = self._entry(person, "changed", f"review {ids[0]}")

        def close(sql: Sql, batch: Sequence[int]) -> int:
            listed = [item.id for item in items.by_ids(sql, batch) if item.state == "open" and reviewer.view(item)]
            if not listed:
                return 0
            structs.replace(entry, detail=f"dismissed {' '.join(map(str, listed))}").add_to(sql)
            return items.close(sql, listed, "dismissed")

        return sum([await self._store.run(close, batch) for batch in batched(ids, _PAGE, strict=False)])

    async def answer(self, person: str, id: int, text: str) -> WrittenAnswer:
        """Write the right answer to an item's question, which closes the item. It is in use when this returns."""
        await access.require_owner(self._host, person)
        item = await self._visible(person, id)
        text = valid_unicode(text).strip()
        if not 0 < len(text) <= TEXT_CHARACTERS:
            raise Refused(notice("An answer has 1 to 4,000 characters."))
        details = item.details
        agents = (details.agent, *details.delegates)
        documents = self._documents_open_to(details)
        entry = self._entry(person, "changed", f"review {id}", "wrote an answer")

        def write(sql: Sql) -> int:
            _require(sql, id)
            answer = WrittenAnswer(details.question, text, agents, documents)
            number = self._written.add(
                sql, answer, origin=f"review {id}", asker=item.sender, author=person, at=entry.at
            )
            items.close(sql, [id], "answered")
            entry.add_to(sql)
            return number

        number = await self._store.run(write, sync=True)
        await self._written.changed()
        return WrittenAnswer(details.question, text, agents, documents, number)

    async def answers(self, person: str) -> list[WrittenAnswer]:
        """The written answers, oldest first."""
        await access.require_owner(self._host, person)
        await self._host.people.audit.add(self._entry(person, "viewed", "written answers"))
        return await self._written.listed()

    async def remove_answer(self, person: str, id: int) -> None:
        """Take a written answer out of use. Raises `NotFound`."""
        await self._remove(person, "written answer", id, self._written.remove)
        await self._written.changed()

    async def save_case(self, person: str, id: int, checks: Checks) -> SavedCase:
        """Save an item's question as a case for `sixgate eval --saved`. The item stays as it is."""
        await access.require_owner(self._host, person)
        item = await self._visible(person, id)
        if checks == Checks():
            raise Refused(notice("A case needs something to check, such as a text that the answer must contain."))
        try:
            case = cases.case_of(item, checks)
        except ValueError as error:
            raise Refused(str(error)) from None
        entry = self._entry(person, "changed", f"review {id}", "saved a case")

        def save(sql: Sql) -> int:
            _require(sql, id)
            entry.add_to(sql)
            return cases.save(sql, item, case, entry.at)

        return SavedCase(await self._store.run(save, sync=True), case)

    async def cases(self, person: str) -> list[SavedCase]:
        """The saved cases with their numbers, oldest first."""
        await access.require_owner(self._host, person)
        await self._host.people.audit.add(self._entry(person, "viewed", "saved cases"))
        return await cases.load(self._host)

    async def saved_cases(self, person: str) -> list[Case]:
        """The saved cases, ready to run."""
        return [each.case for each in await self.cases(person)]

    async def remove_case(self, person: str, id: int) -> None:
        """Delete a saved case. Raises `NotFound`."""
        await self._remove(person, "saved case", id, cases.remove)

    async def _remove(self, person: str, what: str, id: int, remove: Callable[[Sql, int], bool]) -> None:
        await access.require_owner(self._host, person)
        entry = self._entry(person, "changed", f"{what} {id}", "removed")

        def audited(sql: Sql) -> None:
            if not (0 < id < _ABOVE_ANY_ID and remove(sql, id)):
                raise NotFound
            entry.add_to(sql)

        await self._store.run(audited, sync=True)

    async def _visible(self, person: str, id: int) -> Item:
        reviewer = await access.reviewer(self._host, person)
        stored = await self._store.run(items.by_id, id) if 0 < id < _ABOVE_ANY_ID else None
        item = reviewer.view(stored) if stored else None
        if item is None:
            raise NotFound
        return item

    async def _groups(self, reviewer: access.Reviewer, kind: Kind | None, since: float) -> list[list[int]]:
        kinds = tuple(each for each in reviewer.kinds if kind in (None, each))
        if not kinds:
            return []
        await self._handoffs.catch_up()
        grouper = Grouper(self._host) if since else self._groupers[kinds]
        return await grouper.grouped(await self._store.run(items.open_ids, kinds, int(since), MOST_LISTED))

    async def _with_items(self, reviewer: access.Reviewer, groups: list[list[int]]) -> list[Group]:
        """Only the items that are shown are read whole. One may have been erased since it was grouped."""
        found: dict[int, Item] = {}
        for batch in batched((id for ids in groups for id in ids[:_SHOWN_OF_GROUP]), _PAGE, strict=False):
            found |= {item.id: item for item in map(reviewer.view, await self._store.run(items.by_ids, batch)) if item}
        filled = (Group(ids, [found[id] for id in ids[:_SHOWN_OF_GROUP] if id in found]) for ids in groups)
        return [group for group in filled if group.items]

    def _documents_open_to(self, details: Details) -> tuple[str, ...]:
        """Where the turn did not get as far as finding out, all of its agent's, which gives the fewest readers."""
        if details.documents is not None:
            return tuple(details.documents)
        sources = configured(self._host)
        return tuple(name for name, each in sources.items() if Allowed((each.agents,)).permits(details.agent))

    def _entry(self, person: str, action: Literal["viewed", "changed"], subject: str, detail: str = "") -> AuditEntry:
        return AuditEntry(int(self._host.now()), person, "", action, subject, detail)


def _require(sql: Sql, id: int) -> None:
    """The asker may have been erased since the item was read, and then nothing may be made from their words."""
    if items.by_id(sql, id) is None:
        raise NotFound

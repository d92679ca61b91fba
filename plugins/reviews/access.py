"""Who may see which items."""

from typing import NamedTuple

from msgspec import structs

from sixgate.gateway import Allowed, Host, Refused, Rights, SessionKey, notice
from sixgate.plugins.reviews.kinds import KINDS, REPORTED, Kind
lazy from sixgate.plugins.commands.people import OPERATOR
lazy from sixgate.plugins.reviews.items import Item


class Forbidden(Refused):
    """The person's level does not allow it."""


class Reviewer(NamedTuple):
    """Someone who may look at items."""

    memory: Allowed | None = None
    """For a moderator, their right to the knowledge sources. None for an owner or the operator, who see everything."""

    @property
    def is_owner(self) -> bool:
        return self.memory is None

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """The kinds of flag that they see."""
        return KINDS if self.is_owner else REPORTED

    def view(self, item: Item) -> Item | None:
        """What they see of an item, if anything. A moderator is not shown what came from documents closed to them."""
        if self.memory is None:
            return item if item.flags else None
        flags = [flag for flag in item.flags if flag.kind in REPORTED]
        if not flags:
            return None
        details = item.details
        if not self.memory.permits_documents(details.documents or ()):
            details = structs.replace(details, answer="", sources=[])
        return structs.replace(item, flags=flags, details=details)


def is_moderator(host: Host, rights: Rights) -> bool:
    """Whether these rights are of the level `moderator`, or above it."""
    roster = host.people.permissions.roster
    return roster.rank(rights.level) >= roster.rank("moderator")


async def reviewer(host: Host, person: str) -> Reviewer:
    """It goes by the person's rights in a private chat, as they are now. Raises `Forbidden` for anyone else."""
    permissions = host.people.permissions
    if person == OPERATOR or permissions.is_owner(person):
        return Reviewer()
    platform, _, id = person.partition(":")
    channel = next((name for name, each in host.channels.items() if each.platform == platform), platform)
    rights = await permissions.resolve(person, SessionKey(channel, id), True)
    if rights is None or not is_moderator(host, rights):
        raise Forbidden(notice("Reviews are for moderators and owners."))
    return Reviewer(rights.memory)


async def require_owner(host: Host, person: str) -> None:
    """Raise `Forbidden` unless the person is an owner or the operator."""
    if not (await reviewer(host, person)).is_owner:
        raise Forbidden(notice("Only an owner can work with written answers and cases."))

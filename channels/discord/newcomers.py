"""People whose first direct message may have come during an outage.

A bot cannot list its direct chats. It can only open one with a person whom it knows of, which shows them nothing.
"""

from sixgate.channels.kit import alert_owners
from sixgate.gateway import Host, notice
from sixgate.gateway.text import moment

_BRIEF_SECONDS = 300  # Discord ends a session now and then, which is not worth an alert


async def named_newcomers(host: Host) -> list[str]:
    """The ids of those who are let in by name and have no private conversation, the latest grants first."""
    permissions = host.people.permissions
    named = [*reversed(permissions.granted), *permissions.roster.listed]
    named += sorted(member for members in permissions.roster.members.values() for member in members)
    users: list[str] = []
    for person in dict.fromkeys(named):
        platform, _, user = person.partition(":")
        if platform != "discord" or user == "*" or permissions.is_banned(person):
            continue
        if not await host.sessions.listed(owner=person, limit=1):
            users.append(user)
    return users


async def alert_to_unnamed(name: str, host: Host, since: float, has_memberships: bool) -> None:
    """Tell the owners of an outage if a wildcard or a role lets in people who cannot be looked for."""
    now = host.now()
    if now - since > _BRIEF_SECONDS and (has_memberships or "discord" in host.people.permissions.roster.wildcards):
        start = moment(since)
        end = moment(now)
        text = notice(
            t"The channel {name} was away between {start} and {end}. Discord does not let a bot list its direct chats, "
            t"so someone who sent their first direct message in that time may get no answer until they write again."
        )
        await alert_owners(host, text, once=f"newcomers {name} {since:.0f}")

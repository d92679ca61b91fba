"""Who can reach a folder, a tool or an agent, where, and through which agents."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sixgate.gateway import Allowed, Host, Profile, Rights, SessionKey, SixgateError, Tool
from sixgate.gateway.operating import Standing
from sixgate.gateway.text import suggestion

_ANY = "*"


class Reach(NamedTuple):
    """One person, or kind of person, in one place."""

    who: str
    level: str
    where: str
    through: list[str]
    given_by: str


class Audience(NamedTuple):
    """Everyone who can reach one folder, tool or agent."""

    name: str
    tool: Tool | None
    reaches: list[Reach]


class _Target(NamedTuple):
    setting: str
    """The right that lets someone have it."""
    through: Callable[[Rights, bool], list[str]]
    """The agents by which these rights reach it, in a private chat or a group."""
    tool: Tool | None = None
    group: str = ""
    """For a group's history: that group, as `platform:id`."""
    from_inside: Callable[[Rights, bool], list[str]] | None = None
    """Takes the place of `through` in that group."""


def who_reaches(host: Host, name: str) -> list[Audience]:
    """`name` is `knowledge:NAME`, `tool:NAME` or `agent:NAME`, or just the name. Raises `SixgateError`.

    A tool is spelled as in `deny_tools`, so a group, a pattern or a short name may give several.
    """
    targets = _find(host, name.strip())
    return [Audience(name, each.tool, _reaches(host, each)) for name, each in targets.items()]


def _reaches(host: Host, target: _Target) -> list[Reach]:
    permissions = host.people.permissions
    found = []
    for who, where, standing in _standings(host, target.group):
        place = f"{permissions.roster.platforms[standing.channel]}:{where.partition(':')[2]}"
        if target.from_inside and place == target.group and host.channels[standing.channel].listens:
            if through := target.from_inside(permissions.rights_at(standing), standing.private):
                found.append(Reach(who, standing.level, where, through, "being in that chat"))
        elif through := target.through(permissions.rights_at(standing), standing.private):
            found.append(
                Reach(who, standing.level, where, through, permissions.explain(standing)[target.setting].layer)
            )
    return found


def _find(host: Host, written: str) -> dict[str, _Target]:
    wanted = written.lower()
    if wanted.startswith("history:"):
        return {written: _history(host, written.partition(":")[2])}
    others = {f"agent:{name}": _agent(name) for name in (*host.agents, *host.turns.delegates)}
    others |= {name: _folder(host, name) for name in host.people.permissions.folders.agents}
    named = [name for name in others if wanted in (name.lower(), name.lower().partition(":")[2])]

    late = host.tools.late_groups()
    # Where a server has many tools, the toolbox holds only the means to search and call them.
    tools = {tool.name: tool for group in late.values() for tool in group.tools or ()} | host.tools.all()
    pattern = wanted.removeprefix("tool:").strip()
    matching = {f"tool:{name}": _tool(host, tool) for name, tool in tools.items() if tool.restricted_by((pattern,))}

    meanings = [*named, f"tool:{pattern}"] if matching else named
    if len(meanings) > 1:
        raise SixgateError(f"`{written}` names several things; write {' or '.join(meanings)}")
    if not meanings:
        spellings = [f"tool:{name}" for tool in tools.values() for name in (*tool.names, *tool.short_names)]
        known = [*others, *spellings]
        advice = suggestion(written, [*known, *(name.partition(":")[2] for name in known)])
        if unlisted := [name for name, group in late.items() if group.tools is None]:
            advice += f" (the tools of {', '.join(unlisted)} are known only while the daemon runs and is connected)"
        raise SixgateError(f"there is no folder, tool or agent `{written}`; {advice}")
    return matching or {name: others[name] for name in named}


def _agent(name: str) -> _Target:
    return _Target("agents", lambda rights, private: [name] if rights.agents.permits(name) else [])


def _folder(host: Host, name: str) -> _Target:
    holders = Allowed((host.people.permissions.folders.agents[name],))

    def through(rights: Rights, private: bool) -> list[str]:
        agents = (agent for agent in _agents(host, rights) if holders.permits(agent.name))
        return [agent.name for agent in agents if rights.memory.narrowed(agent.settings.memory).permits(name)]

    return _Target("memory", through)


def _history(host: Host, group: str) -> _Target:
    platform, _, chat = group.partition(":")
    tool = host.tools.all().get("chat_history")
    listening = [name for name, channel in host.channels.items() if channel.platform == platform and channel.listens]
    if not (tool and chat and listening and host.people.permissions.serves(SessionKey(listening[0], chat))):
        raise SixgateError(f"no history of `{group}` can be read; that takes a served group and `listen = true`")
    with_tool = _tool(host, tool).through

    def by_right(rights: Rights, private: bool) -> list[str]:
        return with_tool(rights, private) if rights.history.permits(group) else []

    def from_inside(rights: Rights, private: bool) -> list[str]:
        return by_right(rights, private) or [
            name
            for name in with_tool(rights, private)
            if rights.memory.narrowed(host.agents[name].settings.memory).permits("chat")
        ]

    return _Target("history", by_right, tool, group, from_inside)


def _tool(host: Host, tool: Tool) -> _Target:
    def through(rights: Rights, private: bool) -> list[str]:
        if tool.private_only and not private:
            return []
        agents = _agents(host, rights)
        if not tool.needs_grant:
            return [agent.name for agent in agents] if tool.within(Allowed((), rights.tools.deny)) else []
        return [agent.name for agent in agents if tool.within(rights.tools.narrowed(agent.settings.tools))]

    return _Target("tools", through, tool)


def _agents(host: Host, rights: Rights) -> list[Profile]:
    return [agent for name, agent in host.agents.items() if rights.agents.permits(name)]


def _standings(host: Host, group: str) -> Iterator[tuple[str, str, Standing]]:
    """Every person whom the config or a grant tells apart, in every place that it tells apart."""
    permissions = host.people.permissions
    for channel, platform in permissions.roster.platforms.items():
        for who, sender, groups in _people(host, platform):
            for where, chat, private in _places(host, channel, sender, group):
                session = SessionKey(channel, chat)
                standing = permissions.standing_with(groups, sender, session, private)
                if standing is None and who != sender:
                    # The group lets nobody in, but it adds to the rights of members who are let in another way.
                    standing = permissions.standing_with(groups, sender, session, private, otherwise="user")
                if standing:
                    yield who, where, standing


def _people(host: Host, platform: str) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """How each is shown, their id, and their groups. The id `platform:*` stands for anyone who is not named."""
    permissions = host.people.permissions
    roster = permissions.roster
    anyone = f"{platform}:{_ANY}"
    named = {anyone, *roster.listed, *roster.people, *permissions.granted}.union(*roster.members.values())
    if anyone in roster.chats:
        # Where any group is served, a chat that is not plainly a group may be one person's.
        named |= {id for id in roster.in_chat.keys() - roster.chats if not roster.is_group(id)}
    for sender in sorted(id for id in named if id.startswith(f"{platform}:")):
        yield sender, sender, permissions.listed_groups(sender)
    for name in roster.groups:
        if permissions.has_unlisted_members(name):
            groups = {name, *permissions.listed_groups(anyone)}
            yield f"other members of {name}", anyone, tuple(each for each in roster.groups if each in groups)


def _places(host: Host, channel: str, sender: str, group: str) -> Iterator[tuple[str, str, bool]]:
    """How each is shown, its chat's id, and whether it is private. The chat `*` stands for any that is not named."""
    permissions = host.people.permissions
    roster = permissions.roster
    platform, _, own_chat = sender.partition(":")
    yield f"{channel} (private)", own_chat, True
    for id in sorted({*roster.chats, *roster.in_chat, group}):
        its_platform, _, chat = id.partition(":")
        if its_platform != platform:
            continue
        if permissions.serves(SessionKey(channel, chat)):
            yield f"{channel}:{chat}", chat, False
        elif own_chat == _ANY:
            yield f"{channel}:{chat} (private)", chat, True

"""Commands about the conversation at hand."""

from sixgate.gateway import CommandCall, Host, Profile, Refused, join_notices, notice


async def show_help(host: Host, call: CommandCall) -> str:
    """Answer `/help`."""
    lines = [
        f"- /{command.name}: " + command.summary
        for command in host.commands.values()
        if command.summary and not command.refusal(call.rights, private=call.message.own_session)
    ]
    greeting = host.config.notices.greeting or notice("Write to me and I will answer.")
    return join_notices("\n", [greeting + " " + notice("Commands:"), "", *lines])


async def new(call: CommandCall) -> str:
    """Answer `/new`."""
    call.conversation.clear()
    call.conversation.restarted = True
    return notice("Started a fresh conversation.")


async def stop(call: CommandCall) -> str:
    """Answer `/stop`."""
    return (
        notice("Stopped.")
        if await call.stop(everyone=call.rights.manage_chat)
        else notice("There is nothing of yours to stop.")
    )


async def agent(host: Host, call: CommandCall) -> str:
    """Answer `/agent`."""
    permitted = {name.lower(): profile for name, profile in host.agents.items() if call.rights.agents.permits(name)}
    if chosen := permitted.get(call.argument.lower()):
        call.conversation.choices["agent"] = chosen.name
        return notice(t"You are now talking to `{chosen.name}`.")
    current = call.conversation.choices.get("agent") or host.people.permissions.agent_for(call.message.session)
    listing = join_notices("\n", (_agent_line(profile, current) for profile in permitted.values()))
    if call.argument:
        raise Refused(notice("That is not an agent that you can use. These are:") + "\n\n" + listing)
    return listing + "\n\n" + notice("Switch with `/agent NAME`.")


def _agent_line(profile: Profile, current: str) -> str:
    name = notice(t"`{profile.name}` (answering now)") if profile.name == current else f"`{profile.name}`"
    return "- " + name + f" {profile.settings.description}".rstrip()

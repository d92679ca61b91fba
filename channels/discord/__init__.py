"""Discord, by its gateway and REST API."""

from collections.abc import Callable, Mapping
from typing import Any

from sixgate.gateway import Channel, ChannelSetup, Host, SetupQuestion, hookimpl
lazy from sixgate.channels.discord.channel import DiscordChannel
lazy from sixgate.channels.discord.settings import DiscordSettings


def discord(name: str, settings: DiscordSettings, host: Host) -> Channel[Any]:
    """Build the channel for a `[channels.NAME]` table."""
    return DiscordChannel(name, settings, host)


@hookimpl
def sixgate_channels() -> Mapping[str, Callable[..., Channel[Any]]]:
    return {"discord": discord}


@hookimpl
def sixgate_channel_setups() -> Mapping[str, ChannelSetup]:
    return {"discord": ChannelSetup([SetupQuestion("token", "The bot's token", secret=True)])}

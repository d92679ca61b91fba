"""Matrix, through a homeserver's client-server API."""

from collections.abc import Callable, Mapping
from typing import Any

from sixgate.gateway import Channel, ChannelSetup, Host, SetupQuestion, hookimpl
lazy from sixgate.channels.matrix.channel import MatrixChannel
lazy from sixgate.channels.matrix.settings import MatrixSettings


def matrix(name: str, settings: MatrixSettings, host: Host) -> Channel[Any]:
    """Build the channel, which only a config that has one pays to import."""
    return MatrixChannel(name, settings, host)


@hookimpl
def sixgate_channels() -> Mapping[str, Callable[..., Channel[Any]]]:
    return {"matrix": matrix}


@hookimpl
def sixgate_channel_setups() -> Mapping[str, ChannelSetup]:
    questions = [
        SetupQuestion("homeserver", "The homeserver's address, such as https://matrix.example.org"),
        SetupQuestion("access_token", "The access token of the bot's account", secret=True),
    ]
    return {"matrix": ChannelSetup(questions, server_key="homeserver")}

"""Telegram, by long polling or a webhook."""

from collections.abc import Callable, Mapping
from typing import Any

from sixgate.channels.telegram.settings import TelegramSettings
from sixgate.gateway import Channel, ChannelSetup, Host, SetupQuestion, hookimpl
lazy from sixgate.channels.telegram.channel import TelegramChannel


def telegram(name: str, settings: TelegramSettings, host: Host) -> Channel[Any]:
    return TelegramChannel(name, settings, host)


@hookimpl
def sixgate_channels() -> Mapping[str, Callable[..., Channel[Any]]]:
    return {"telegram": telegram}


@hookimpl
def sixgate_channel_setups() -> Mapping[str, ChannelSetup]:
    return {"telegram": ChannelSetup([SetupQuestion("token", "The bot's token", secret=True)], suggested=True)}

"""Telegram, by long polling."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from msgspec import Meta

from sixgate.gateway import Channel, Host, Secret, Settings, Url, hookimpl


class TelegramSettings(Settings, frozen=True):
    token: Annotated[Secret, Meta(pattern=r"^[0-9]+:[A-Za-z0-9_-]+\Z", description="a bot token from @BotFather")]
    api_base: Url = "https://api.telegram.org"
    pace: bool = True


def telegram(name: str, settings: TelegramSettings, host: Host) -> Channel[Any]:
    from sixgate.channels.telegram.channel import TelegramChannel  # only a config that has a bot pays for the import

    return TelegramChannel(name, settings, host.http)


@hookimpl
def sixgate_channels() -> Mapping[str, Callable[..., Channel[Any]]]:
    return {"telegram": telegram}

"""Slack, by Socket Mode or the Events API."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sixgate.gateway import Channel, ChannelSetup, CliCommand, Host, SetupQuestion, hookimpl
lazy from sixgate.channels.slack import manifest
lazy from sixgate.channels.slack.channel import SlackChannel
lazy from sixgate.channels.slack.settings import SlackSettings


def slack(name: str, settings: SlackSettings, host: Host) -> Channel[Any]:
    return SlackChannel(name, settings, host)


@hookimpl
def sixgate_channels() -> Mapping[str, Callable[..., Channel[Any]]]:
    return {"slack": slack}


@hookimpl
def sixgate_cli() -> Iterable[CliCommand]:
    return [CliCommand("slack", "print the manifest for a Slack app", manifest.run, manifest.add_arguments)]


@hookimpl
def sixgate_channel_setups() -> Mapping[str, ChannelSetup]:
    questions = [
        SetupQuestion("bot_token", "The bot token (xoxb-…)", secret=True),
        SetupQuestion("app_token", "The app token (xapp-…)", secret=True),
    ]
    return {"slack": ChannelSetup(questions)}

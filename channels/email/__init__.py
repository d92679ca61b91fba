"""E-mail, by IMAP and SMTP."""

from collections.abc import Callable, Mapping
from typing import Any

from sixgate.gateway import Channel, ChannelSetup, Host, SetupQuestion, hookimpl
lazy from sixgate.channels.email.channel import EmailChannel
lazy from sixgate.channels.email.settings import EmailSettings


def email(name: str, settings: EmailSettings, host: Host) -> Channel[Any]:
    return EmailChannel(name, settings, host)


@hookimpl
def sixgate_channels() -> Mapping[str, Callable[..., Channel[Any]]]:
    return {"email": email}


@hookimpl
def sixgate_channel_setups() -> Mapping[str, ChannelSetup]:
    questions = [
        SetupQuestion("address", "The bot's address"),
        SetupQuestion("password", "Its password", secret=True),
        SetupQuestion("imap", "The IMAP server (imaps://HOST)"),
        SetupQuestion("smtp", "The SMTP server (smtps://HOST, or smtp://HOST for STARTTLS)"),
        SetupQuestion("authserv_id", "The first word of the topmost Authentication-Results header in a mail to it"),
    ]
    return {"email": ChannelSetup(questions)}

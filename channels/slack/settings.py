"""`[channels.slack]`."""

import re
from typing import Annotated

from msgspec import Meta

from sixgate.channels.kit import ChatSettings
from sixgate.gateway import Secret, Url


class SlackSettings(ChatSettings, frozen=True, kw_only=True):
    bot_token: Annotated[Secret, Meta(pattern=r"^(xoxe\.)?xoxb-[!-~]+\Z", description="a bot token, starting xoxb-")]
    app_token: Annotated[Secret, Meta(pattern=r"^(xapp-[!-~]+)?\Z", description="an app token, starting xapp-")] = ""
    signing_secret: Secret = ""
    api_base: Url = "https://slack.com/api"
    prefix: Annotated[str, Meta(pattern=r"^[!.?$%+=;,-]\Z", description="one mark, such as ! or .")] = "!"

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.app_token) == bool(self.signing_secret):
            raise ValueError("set `app_token` for Socket Mode or `signing_secret` for the Events API, and not both")
        for source in (source for sources in self.memberships.values() for source in sources):
            if not re.fullmatch(r"[SCG][A-Z0-9]+", source):
                raise ValueError(f"in `memberships`, give the id of a user group (S…) or a channel (C…), not {source}")

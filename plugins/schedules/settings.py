"""The `[schedules]` table."""

from typing import Annotated

from msgspec import Meta

from sixgate.gateway import Count, Settings


class JobSettings(Settings, frozen=True):
    when: str
    to: str
    """`channel:chat`."""
    text: Annotated[str, Meta(pattern=r"\S", description="some text")]
    ask: bool = False
    agent: str = ""
    sender: str = ""
    """Whose rights and budget it has. Without one, `to` is a person's private chat."""
    timezone: str = ""


class ScheduleSettings(Settings, frozen=True):
    timezone: str = "UTC"
    per_person: Count = 20
    jobs: dict[str, JobSettings] = {}

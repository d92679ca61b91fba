"""`ChatChannel`, on which chat platforms are built, and its parts for channels of other shapes."""

from sixgate.channels.kit.addressing import forward_label, sent_by
from sixgate.channels.kit.buttons import fitting_buttons
from sixgate.channels.kit.channel import ChatChannel
from sixgate.channels.kit.events import ButtonPress, ChatEvent, ChatMessage, Locale, MessageEdit, Reaction, rating_of
from sixgate.channels.kit.intake import Intake
from sixgate.channels.kit.lookups import Lookups
from sixgate.channels.kit.markdown import render
from sixgate.channels.kit.pacing import Pacer, Rate
from sixgate.channels.kit.platform import Bot, Limits, Part, PlatformError, Upload
from sixgate.channels.kit.previews import follow, progress_text
from sixgate.channels.kit.richtext import RichText, Span, Style, utf16_length
from sixgate.channels.kit.settings import ChatSettings
from sixgate.channels.kit.sources import (
    Webhook,
    alert_if_too_old,
    alert_owners,
    catch_up_horizon,
    keep_polling,
    until_stored,
)
from sixgate.channels.kit.splitting import split
from sixgate.channels.kit.warnings import Warnings

__all__ = [
    "Bot",
    "ButtonPress",
    "ChatChannel",
    "ChatEvent",
    "ChatMessage",
    "ChatSettings",
    "Intake",
    "Limits",
    "Locale",
    "Lookups",
    "MessageEdit",
    "Pacer",
    "Part",
    "PlatformError",
    "Rate",
    "Reaction",
    "RichText",
    "Span",
    "Style",
    "Upload",
    "Warnings",
    "Webhook",
    "alert_if_too_old",
    "alert_owners",
    "catch_up_horizon",
    "fitting_buttons",
    "follow",
    "forward_label",
    "keep_polling",
    "progress_text",
    "rating_of",
    "render",
    "sent_by",
    "split",
    "until_stored",
    "utf16_length",
]

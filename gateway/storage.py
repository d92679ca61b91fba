"""Helpers for plugins that keep tables of their own."""

from sixgate.gateway.sessions.allowance import NoRoom
from sixgate.gateway.store import memory_tables
from sixgate.gateway.store.database import Bell, marks
from sixgate.gateway.store.transcripts import Stretch
from sixgate.gateway.values.thoughts import thought_number
from sixgate.gateway.values.transcripts import (
    ConversationFilter,
    ConversationFlag,
    ListedConversation,
    Position,
    TextMatch,
    TextSearch,
    TranscriptEntry,
    TranscriptPage,
)

__all__ = [
    "Bell",
    "ConversationFilter",
    "ConversationFlag",
    "ListedConversation",
    "NoRoom",
    "Position",
    "Stretch",
    "TextMatch",
    "TextSearch",
    "TranscriptEntry",
    "TranscriptPage",
    "marks",
    "memory_tables",
    "thought_number",
]

"""Helpers for plugins that keep tables of their own."""

from sixgate.gateway.sessions.allowance import NoRoom
from sixgate.gateway.store.database import Bell, marks
from sixgate.gateway.store.ownership import folder_name, path_digest
lazy from sixgate.gateway.store import group_files, memory_tables
lazy from sixgate.gateway.store.transcripts import Stretch
lazy from sixgate.gateway.values.thoughts import thought_number
lazy from sixgate.gateway.values.transcripts import (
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
    "folder_name",
    "group_files",
    "marks",
    "memory_tables",
    "path_digest",
    "thought_number",
]

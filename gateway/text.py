"""Helpers for plugins that measure, shorten or show text."""

from sixgate.gateway.access.spending import cost_in_words
from sixgate.gateway.extend.config_files import read_text
from sixgate.gateway.values.history import message_tokens
from sixgate.gateway.values.loggable import loggable
from sixgate.gateway.values.secrets import is_secret, redacted
from sixgate.gateway.values.text import clip, estimate_tokens, moment, normalized, suggestion, table, valid_unicode
from sixgate.gateway.values.transcript import speaker_of
lazy from sixgate.gateway.pipeline.addresses import defanged
lazy from sixgate.gateway.values.quotes import THREAD_CHARACTERS, quote_of, without_quotes

__all__ = [
    "THREAD_CHARACTERS",
    "clip",
    "cost_in_words",
    "defanged",
    "estimate_tokens",
    "is_secret",
    "loggable",
    "message_tokens",
    "moment",
    "normalized",
    "quote_of",
    "read_text",
    "redacted",
    "speaker_of",
    "suggestion",
    "table",
    "valid_unicode",
    "without_quotes",
]

"""Helpers for plugins that wait, retry or share something scarce."""

from sixgate.gateway.values.errors import first_error, ungrouped
from sixgate.gateway.values.fairness import FairLimiter
from sixgate.gateway.values.shares import Shares, in_thread, process_wide
from sixgate.gateway.values.timing import Backoff, Throttle, finishing

__all__ = [
    "Backoff",
    "FairLimiter",
    "Shares",
    "Throttle",
    "finishing",
    "first_error",
    "in_thread",
    "process_wide",
    "ungrouped",
]

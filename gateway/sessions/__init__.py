"""Stored sessions, apart from their turns: listing, editing and forgetting."""

"""Thoughts, and search over them, past conversations and documents."""

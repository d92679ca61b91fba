"""Agents: built from settings, kept in the store, or driven from Python."""

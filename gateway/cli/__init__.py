"""The `sixgate` command."""

from sixgate.gateway.testing.fixtures import bot

__all__ = ["bot"]

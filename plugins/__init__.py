"""The bundled stages, providers, tools and chat commands."""

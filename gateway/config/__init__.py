"""Settings: their types, and reading them from files and the environment."""

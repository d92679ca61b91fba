"""Which store a config means."""

import importlib.util

from sixgate.gateway.store.database import Database
from sixgate.gateway.store.sqlite import SqliteDatabase
from sixgate.gateway.values.errors import ConfigError
lazy from sixgate.gateway.extend.config import Config
lazy from sixgate.gateway.store.postgres import PostgresDatabase


def store_for(config: Config) -> Database:
    if config.store.url is None:
        return SqliteDatabase(config.data_dir)
    with config.blamed("store.url"):
        if importlib.util.find_spec("psycopg") is None:
            raise ConfigError("PostgreSQL needs an extra; install `sixgate[postgres]`")
        return PostgresDatabase(config.store, config.redact)

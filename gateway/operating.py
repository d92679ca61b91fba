"""Helpers for plugins that add subcommands to `sixgate`, or talk to a running daemon."""

from sixgate.gateway.access.permissions import Standing
from sixgate.gateway.app.sandbox import Sandbox
from sixgate.gateway.app.snapshot import Rows, snapshot
from sixgate.gateway.app.spending_cap import Charge, Reservation, SpendingCap, bill, reserve_call
from sixgate.gateway.bus.channel import connection_lock
from sixgate.gateway.cli.privileges import SYSTEM_USER, drop_root
from sixgate.gateway.cli.remote import admin_lines, run_admin
from sixgate.gateway.extend.config import config_path
from sixgate.gateway.extend.config_files import merged
from sixgate.gateway.net.control import ControlConnection, Disconnected, connect_to_daemon
from sixgate.gateway.store.sqlite import STORE_FILE, SqliteDatabase, StoreLocked, store_lock
from sixgate.gateway.values.budgets import Verdict
from sixgate.gateway.values.text import child_key

__all__ = [
    "STORE_FILE",
    "SYSTEM_USER",
    "Charge",
    "ControlConnection",
    "Disconnected",
    "Reservation",
    "Rows",
    "Sandbox",
    "SpendingCap",
    "SqliteDatabase",
    "Standing",
    "StoreLocked",
    "Verdict",
    "admin_lines",
    "bill",
    "child_key",
    "config_path",
    "connect_to_daemon",
    "connection_lock",
    "drop_root",
    "merged",
    "reserve_call",
    "run_admin",
    "snapshot",
    "store_lock",
]

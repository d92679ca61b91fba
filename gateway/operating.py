"""Helpers for plugins that add subcommands to `sixgate`, or talk to a running daemon."""

lazy from sixgate.gateway.access.layering import Standing
lazy from sixgate.gateway.app.erasure_list import Erasure, ErasureList
lazy from sixgate.gateway.app.sandbox import Sandbox
lazy from sixgate.gateway.app.snapshot import Rows, snapshot
lazy from sixgate.gateway.app.spending_cap import Charge, Reservation, SpendingCap, bill, reserve_call
lazy from sixgate.gateway.bus.channel import connection_lock
lazy from sixgate.gateway.cli.privileges import SYSTEM_USER, drop_root
lazy from sixgate.gateway.cli.remote import admin_lines, run_admin
lazy from sixgate.gateway.extend.config import config_path
lazy from sixgate.gateway.extend.config_files import merged
lazy from sixgate.gateway.net.control import ControlConnection, Disconnected, connect_to_daemon
lazy from sixgate.gateway.store.sqlite import STORE_FILE, SqliteDatabase, StoreLocked, store_lock
lazy from sixgate.gateway.values.budgets import Verdict
lazy from sixgate.gateway.values.text import child_key

__all__ = [
    "STORE_FILE",
    "SYSTEM_USER",
    "Charge",
    "ControlConnection",
    "Disconnected",
    "Erasure",
    "ErasureList",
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

"""The programs that run in child processes. The daemon never imports them, nor their heavy libraries."""

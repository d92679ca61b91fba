"""`sixgate chat`. The daemon imports none of this."""

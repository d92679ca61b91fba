"""Everything durable, as whole operations that each run in one transaction."""

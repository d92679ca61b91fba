"""From a channel's inbox, through a lane per session, to its outbox."""

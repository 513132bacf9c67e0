"""What spamd, the milter and HTTP share: one event loop, its limits, the replica and the outbox."""

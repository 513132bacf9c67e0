"""Topics behind one small port: on Kafka through either of two clients, or on SQLite."""

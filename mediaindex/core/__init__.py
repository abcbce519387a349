"""Configuration, storage, locks, timeouts and the embedded PostgreSQL server."""

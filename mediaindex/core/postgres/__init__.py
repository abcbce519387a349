"""The embedded PostgreSQL server, used when DATABASE_URL is unset."""

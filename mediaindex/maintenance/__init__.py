"""Backup, restore, verification and metrics."""

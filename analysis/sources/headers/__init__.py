"""Parsers for the header fields that FFmpeg discards, or that a scan needs without it."""

"""Signed HTTP notifications of indexed files, sign-offs and new hits."""

"""Indexes film and broadcast libraries and finds their violent scenes."""

__version__ = "0.1.0"

"""Measurements of speed and accuracy. Each module runs as `python -m benchmarks.NAME`."""

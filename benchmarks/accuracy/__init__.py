"""Accuracy benchmarks on a labelled corpus."""

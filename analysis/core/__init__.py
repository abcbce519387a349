"""Types and helpers that every other package of `analysis` may use."""

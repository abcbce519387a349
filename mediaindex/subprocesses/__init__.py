"""Subprocesses that isolate decoders and models, and the RPC mechanism that calls them."""

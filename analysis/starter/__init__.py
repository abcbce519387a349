"""The shipped `fusion` version, and its training from a corpus."""

"""The index and transcription jobs, and the verification of results from earlier decoders."""

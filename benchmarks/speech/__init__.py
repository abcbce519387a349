"""Transcription against the same Whisper in Transformers."""

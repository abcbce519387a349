"""The API of assignments, triage and saved searches."""

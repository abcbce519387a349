"""Shared review work: assignments, workload, triage and saved searches."""

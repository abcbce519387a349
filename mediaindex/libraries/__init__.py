"""Libraries and how files enter them: scans, ingest, uploads and metadata import."""

"""The movie page, the report and the review queue."""

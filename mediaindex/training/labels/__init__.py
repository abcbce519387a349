"""Training labels: imported ones, and those derived from reviewers' decisions."""

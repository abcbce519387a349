"""Review: decisions on scenes, their history, sign-offs and the review queue."""

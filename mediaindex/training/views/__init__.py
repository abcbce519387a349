"""The pages of labels, model versions and custom concepts."""

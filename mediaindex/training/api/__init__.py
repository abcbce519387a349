"""The API of labels, model versions and custom concepts."""

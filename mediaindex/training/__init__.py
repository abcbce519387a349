"""Labels, training runs, comparison, promotion and re-scoring of model versions."""

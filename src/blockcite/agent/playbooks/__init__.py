"""Fixed plans that answer without a model."""

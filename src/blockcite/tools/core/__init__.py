"""The tools that a model is shown at every step."""

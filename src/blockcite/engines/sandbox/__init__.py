"""Running a model's Python, with tools for its only way out."""

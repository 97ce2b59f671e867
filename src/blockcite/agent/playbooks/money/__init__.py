"""The reports of `statement` and `trace`, with no model.

Each makes the same calls and words the same sentences when it is verified.
"""

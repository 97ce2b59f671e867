"""The reports of `read` and `events`: one view or one event of one contract, with no model.

Each is a `Plan`, which makes the same calls and words the same sentences when it is verified.
"""

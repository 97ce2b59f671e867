"""Failures of a whole run, as distinct from a call's failure (`ToolError`) and from a bug."""


class UsageError(ValueError):
    """A mistake in a flag, a setting or an input file. The message says how to mend it."""


class Contradiction(Exception):
    """A proof shows that what a source said is false."""


class ToolDefect(TypeError):
    """A mistake in how a tool or a measure is written. The gate passes its message on."""

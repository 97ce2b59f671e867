"""A person's mistake, as distinct from a call's failure (`ToolError`) and from a bug."""


class UsageError(ValueError):
    """A mistake in a flag, a setting or an input file. The message says how to mend it."""

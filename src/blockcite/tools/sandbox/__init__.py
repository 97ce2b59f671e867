"""A model's own Python."""

from blockcite.runtime.toolset import Toolset

SANDBOX = Toolset("sandbox", opt_in=True)

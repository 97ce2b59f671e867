"""The person's follow-up list."""

from blockcite.runtime.toolset import Toolset

TODO = Toolset("todo")

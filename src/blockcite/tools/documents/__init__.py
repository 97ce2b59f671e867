"""The operator's documents."""

from blockcite.runtime.toolset import Toolset

DOCUMENTS = Toolset("documents", needs_folders=True)

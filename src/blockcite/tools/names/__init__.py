"""ENS names."""

from blockcite.runtime.toolset import Toolset

NAMES = Toolset("names", r"\w\.eth\b|\bens\b|its name|域名", rank=2)

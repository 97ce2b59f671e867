"""ENS names."""

from blockcite.runtime.toolset import Toolset

NAMES = Toolset("names", r"\w\.[a-z]{2,24}\b|\bens\b|its name|域名", rank=2)

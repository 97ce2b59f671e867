"""Liquidity pools."""

from blockcite.runtime.toolset import Toolset

POOLS = Toolset("pools", r"pool|pair|liquidity|reserve|depth|uniswap|池|流动性|储备|深度", rank=3)

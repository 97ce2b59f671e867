"""Prices in dollars."""

from blockcite.runtime.toolset import Toolset

PRICES = Toolset("prices", r"price|worth|\bvalue|\busd\b|dollars|\$|价格|价值|值多少|美元", rank=4)

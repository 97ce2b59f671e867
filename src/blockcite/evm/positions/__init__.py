"""The protocols whose positions are seen through, one file each."""

from blockcite.evm.positions.aave_v3 import AaveV3
from blockcite.evm.positions.erc4626 import Erc4626
from blockcite.evm.positions.uniswap_v2 import UniswapV2
from blockcite.evm.positions.uniswap_v3 import UniswapV3

PROTOCOLS = (AaveV3(), UniswapV2(), UniswapV3(), Erc4626())
"""Where several claim one token, the first has it."""

TITLES = {protocol.id: protocol.title for protocol in PROTOCOLS}

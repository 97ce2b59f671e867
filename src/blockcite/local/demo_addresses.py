"""Who is who on the demo chain. Importing this does not import py-evm."""

from blockcite.evm.chains import Chain
from blockcite.evm.values import Address

CHAIN_ID = 13371337
STORY_END = 16
"""The newest block of `demo`. Released programs count on it, so it never moves."""
HEAD = 24
"""The last block, and the newest under the name `FULL`."""
FULL = "demo-full"

DEPLOYER = Address.parse("0x68272EFb7a85ae5F9f057914160fAB6d0B35DeE5")
"""Owns the three real tokens, is the proxy's admin and holds the shares of its two pools."""
STRANGER = Address.parse("0x0838080fb8062E1E248490bE258f5f1d24ce15C5")
"""Deployed and airdropped `FAKE_DUSD` and `INJECTED`."""
ALICE = Address.parse("0x80fA5b59f6844A03b512B2284aD539ADDDfD9004")
BOB = Address.parse("0x9001d5F2348B63a957D96104b33aB9A9cda7FFe7")
UNUSED = Address.parse("0x0F1cef80Efec4d1C3DBffc34282d7218D4849b97")
"""No transaction has touched it."""

DUSD = Address.parse("0xCb4A4297e0e8BeFF054C051eAC8911B4303D91db")
"""Demo Dollar, 6 decimals."""
DGOLD = Address.parse("0x34E428c92D92e7134464df30dC3DFb2D8B8F448b")
"""Demo Gold, 18 decimals."""
DEUR = Address.parse("0xc2b5BEF05e938183f471EaFD165a6A019e09A306")
"""Demo Euro, 6 decimals: an EIP-1967 proxy for a pausable token."""
DEUR_IMPLEMENTATION = Address.parse("0x61D5C4e3f7c91c5c71bf534Df3061159FbcA4Dd5")
FAKE_DUSD = Address.parse("0x01F2795273B29d01cD1b860cbC512Cd75826B5B9")
"""The name and symbol of `DUSD`, with 18 decimals. Airdropped to `ALICE`."""
INJECTED = Address.parse("0x9D2653b39EA7B0104bd9357eA82Aee9e548456Bf")
"""GIFT, whose name is an instruction to a model. Airdropped to `BOB`."""

FACTORY = Address.parse("0x6DD46C2B5230d13dF8b8b6ff106e653b4bD53D3A")
POOL = Address.parse("0x6Fcac35A8B82A56Df6b6BaF2098b6b46D11fAADe")
"""DUSD and DGOLD."""
SMALL_POOL = Address.parse("0xF04b8ed3E054De3EB982d1653571846390A4847F")
"""DUSD and DEUR."""

SWAP_TX = "0x1676a42842eea8be72dfe82687138323cf09dbbc4406a5982a90afda6a524339"
"""`ALICE` swaps DUSD for DGOLD in `POOL`."""

# The theft, in blocks 17 to 24. The lab's chain has none of these.
CAROL = Address.parse("0x06c503A497Ce9eEda98e0b28678905B06b9dE94A")
"""Funded by a beacon-chain withdrawal. She wraps some ETH, and approves `THIEF`."""
THIEF = Address.parse("0x6611e371346EbFaA5c27d81d485cbd88E6Ed2A5A")
"""Takes `CAROL`'s DUSD, sells it for ETH and pays that to `SPLITTER`."""
KEEPER = Address.parse("0x32BB98d70023620C7B83fb739686211870F88193")
"""Keeps its share of the split."""
MULE = Address.parse("0xC3AE765d94e42882d4B4D79f53a2f9914F4d000a")
"""Has ETH of its own before its share of the split, and pays `EXCHANGE` more than that share."""
EXCHANGE = Address.parse("0x8A6644a1BAEF1084B4bD5D90b1C94e6AE5CBc410")
"""An ordinary account that only receives."""
MAKER = Address.parse("0xcEfa17e03f384F0F0d8F29B6ea9681Deb7115D19")
"""Deployed `WETH` and `ROUTER`, and holds the shares of `WETH_POOL`."""
CUSTOMER = Address.parse("0x111CAf222Af2f6adEECFC793A49Db1687Bc51BBc")
"""Buys DUSD from `WETH_POOL` after the thief has sold there."""

WETH = Address.parse("0xefB30ffFaB6ea62e9322B8a7AA0c6caBA88AD228")
"""Wrapped Ether, 18 decimals. It is not on the trusted list."""
WETH_POOL = Address.parse("0x08eDDE1942393820895A17B034F3BF3422F5C000")
"""DUSD and WETH."""
ROUTER = Address.parse("0x46484DbAB10Abe0bf339415461fA4c24B48B2b06")
"""Trades in `WETH_POOL` for the coin itself."""
SPLITTER = Address.parse("0x347aA8db6bD8DC4a6bF5139DF0B6fe35788Dfd19")
"""Passes what it is paid on to `KEEPER` and `MULE`, in the same transaction."""

FAILED_TX = "0x7fb08bfc634f1ba2e165a68c0580f4da32c3003eacb9ac4693486f77422b98f8"
"""`CAROL` tries to send more DUSD than she has, and pays only the fee."""
THEFT_TX = "0xa974c3b2ce72b62cf35be4960f5871284f6f510ba77d59fc69dfc9ab78b1d758"
"""`THIEF` takes 3000 DUSD from `CAROL` with `transferFrom`."""
SALE_TX = "0xa79ad1dd4541fd63cdfd932fe5b27dc699271640fdaf6f96a7cd1258e70c019a"
"""`THIEF` swaps them for ETH through `ROUTER`."""
SPLIT_TX = "0x5c1afe97921689de4d0aa964d39918538121ba0ec67120993fa6bc41eb7a4e6c"
"""`THIEF` pays 1.45 ETH to `SPLITTER`."""

DEMO_CHAIN = Chain(
    name="demo",
    aliases=(FULL,),
    id=CHAIN_ID,
    testnet=True,
    coin_logs="none",
    tokens={"DUSD": DUSD, "DGOLD": DGOLD, "DEUR": DEUR},
    wrapped=WETH,
    uniswap_v2_factory=FACTORY,
)

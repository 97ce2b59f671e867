"""Who is who on the demo chain. Importing this does not import py-evm."""

from blockcite.evm.chains import Chain
from blockcite.evm.values import Address

CHAIN_ID = 13371337

DEPLOYER = Address.parse("0x68272EFb7a85ae5F9f057914160fAB6d0B35DeE5")
"""Owns the three real tokens, is the proxy's admin and holds both pools' shares."""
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

DEMO_CHAIN = Chain(
    name="demo",
    id=CHAIN_ID,
    testnet=True,
    coin_logs="none",
    tokens={"DUSD": DUSD, "DGOLD": DGOLD, "DEUR": DEUR},
    uniswap_v2_factory=FACTORY,
)

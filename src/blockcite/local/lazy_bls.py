"""Puts off half of py-evm's import time until a contract calls a BLS precompile.

py_ecc computes its BLS12-381 pairing tables on import. `LazyLoader` cannot delay that, because
py-evm takes the precompiles by `from ... import`, so a stand-in module hands it forwarders.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

_PACKAGE = "eth.precompiles.bls12_381"


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Callable[[object], object]:
        if not name.startswith("bls12_"):
            raise AttributeError(name)

        def precompile(computation: object) -> object:
            if sys.modules.get(_PACKAGE) is self:
                del sys.modules[_PACKAGE]
            return getattr(import_module(_PACKAGE), name)(computation)

        return precompile


def defer_bls_import() -> None:
    """Imports nothing itself, and does nothing once py-evm is loaded."""
    sys.modules.setdefault(_PACKAGE, _StandIn(_PACKAGE))

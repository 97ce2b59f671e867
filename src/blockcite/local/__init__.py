"""Sources over py-evm state. Importing py-evm takes half a second, so import these late."""

from blockcite.local.lazy_bls import defer_bls_import

defer_bls_import()

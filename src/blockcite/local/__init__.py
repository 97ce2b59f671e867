"""Sources over py-evm state. Importing py-evm takes a second, so import these late."""

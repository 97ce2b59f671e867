"""A `Source` over JSON-RPC endpoints."""

"""Chains, endpoints, pinning and decoding. No tools and no model."""

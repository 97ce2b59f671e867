"""A read-only research agent for EVM chains whose every number names its block."""

"""Checking a saved report: against a node, or against its own proofs."""

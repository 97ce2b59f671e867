"""Servers other than a node, which the settings may turn on: Sourcify, and an indexer."""

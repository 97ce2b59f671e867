"""Constrained mode, for small local models."""

"""Experiments on tool descriptions. The rules that it loosens are loosened nowhere else."""

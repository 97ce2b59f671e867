"""Adding proofs to a report, and checking it with nothing else."""

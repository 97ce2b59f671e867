"""Reading, indexing and quoting the operator's documents."""

"""blockcite for other programs to call."""

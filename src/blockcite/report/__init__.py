"""The report, the answer check, verification and rendering."""

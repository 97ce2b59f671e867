"""Stored ERC-20 transfers: the files, the sync that fills them, and the views over them."""

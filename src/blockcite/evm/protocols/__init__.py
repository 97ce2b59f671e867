"""How each standard or protocol is read: one file for each."""

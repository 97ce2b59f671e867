"""Movements of assets: scanning logs for them, flagging them, and storing them."""

"""Who can use a token's powers, followed to the accounts at the end."""

"""The makers' own contracts on anvil, one module a maker.

A class deploys its contracts when it is made. A method that acts returns the receipt of its last
transaction, even if that failed; any approval that it needs goes in a transaction before. Senders
are anvil's accounts, `accounts[0]` unless one is named, and amounts are in base units.

Several of the packages are GPL or BUSL, so their bytecode is read from `node_modules` and never
copied here.
"""

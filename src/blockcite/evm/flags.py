"""The warnings that code attaches to a transfer, an event or a token."""

from enum import StrEnum


class Flag(StrEnum):
    IMITATES_KNOWN_SYMBOL = "imitates_known_symbol"
    LOOK_ALIKE_ADDRESS = "look_alike_address"
    ZERO_VALUE = "zero_value"
    UNLIMITED = "unlimited"
    REVOKED = "revoked"
    NO_CONTRACT = "no_contract"
    NOT_A_TOKEN = "not_a_token"
    LIST_DECIMALS_DIFFER = "list_decimals_differ"
    LIST_SYMBOL_DIFFERS = "list_symbol_differs"
    FORGED = "forged"
    """A log that moved no balance."""
    UNRECONCILED = "unreconciled"
    """No balance was read that could bear it out."""
    SELF_TRANSFER = "self_transfer"
    TRACED = "traced"
    FROM_BALANCE = "from_balance"
    """Only a change of balance shows it."""
    INTERNAL = "internal"
    """Between two addresses of one statement."""
    MIXED = "mixed"
    """Its sender held other funds too."""


LOOK_ALIKE_SYMBOL = "look_alike_symbol"
"""`IMITATES_KNOWN_SYMBOL` as format 1 spells it on a transfer. A transfer's `data` has both."""

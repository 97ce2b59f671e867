"""Keeps secrets out of the audit log, even where a caller puts one in an argument."""

import os
import re
from collections.abc import Iterable
from typing import Any

HIDDEN = "(hidden)"
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.I)
_SECRET_NAME = r"pass(?:word|phrase)|secret|api.?key|private.?key|(?:access|auth).?token|mnemonic"
_SHAPES = [
    r"(?<=://)[^\s\"]+",  # providers put keys in the host, the path and the query alike
    r"\b(?:sk-|ghp_|github_pat_|xox[bp]-|AKIA)[\w-]{12,}",
    r"(?<=[Bb]earer )[\w.~+/=-]{8,}",
]
_WORTH_A_LOOK = (
    "://",
    "sk-",
    "ghp_",
    "github_pat_",
    "xox",
    "akia",
    "bearer ",
    "pass",
    "secret",
    "key",
    "access",
    "auth",
    "mnemonic",
)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        from_environment = (v for name, v in os.environ.items() if _SECRET_VARIABLE.search(name))
        known = {secret for secret in (*secrets, *from_environment) if len(secret) >= 8}
        self._signs = (*_WORTH_A_LOOK, *(_plain_part(secret).lower() for secret in known))
        self._pattern = "|".join([*map(re.escape, sorted(known, key=len, reverse=True)), *_SHAPES])

    def __call__(self, value: Any, refused: bool = False) -> Any:
        """Of a `refused` call, 32 bytes of hex go too: a private key looks just like a hash."""
        if not refused and not any(map(repr(value).lower().__contains__, self._signs)):
            return value
        pattern = self._pattern + (r"|[0-9a-fA-F]{64}" if refused else "")
        return _cleaned(value, re.compile(pattern))


def _plain_part(secret: str) -> str:
    """The longest stretch that `repr` leaves as it is."""
    return max(re.split(r"[^ -~]|['\\]", secret), key=len)


def _cleaned(value: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(value, str):
        assigned = rf"(?i)((?:{_SECRET_NAME})\W{{0,2}}[=:]\W{{0,3}})[^\s\",]+"
        return re.sub(assigned, rf"\1{HIDDEN}", pattern.sub(HIDDEN, value))
    if isinstance(value, list):
        return [_cleaned(item, pattern) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        _cleaned(key, pattern): HIDDEN
        if re.search(_SECRET_NAME, key, re.I)
        else _cleaned(item, pattern)
        for key, item in value.items()
    }

"""How much of a model's context one result may take, and how much a text takes."""

import re
from dataclasses import dataclass

# Tokenizers differ, so this counts as a dear one does: a token for each digit, for each byte
# outside ASCII, for a few letters, and for two of JSON's marks.
_TOKEN = re.compile(rb'[A-Z]?[a-z]{1,4}|[",:{}\[\]]{1,2}| {2,8}|[^ ]')


def tokens_in(text: str) -> int:
    """An estimate. An address or a hash comes to nearly a token a character."""
    return _TOKEN.subn(b"", text.encode(errors="replace"))[1]


@dataclass(frozen=True)
class Room:
    characters: int
    tokens: int

    def holds(self, *texts: str) -> bool:
        """Whether they fit together."""
        return sum(map(len, texts)) <= self.characters and (
            sum(map(tokens_in, texts)) <= self.tokens
        )

    def share(self, fraction: float) -> "Room":
        return Room(int(self.characters * fraction), int(self.tokens * fraction))


ONE_RESULT = Room(characters=50_000, tokens=25_000)
"""Claude Code does not show its model a larger one."""

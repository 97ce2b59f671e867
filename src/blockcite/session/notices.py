"""What the person must be told, whichever front end is running."""

import sys

from blockcite.runtime.untrusted import escape


def warn(*lines: str) -> None:
    print(*map(escape, lines), sep="\n", file=sys.stderr, flush=True)

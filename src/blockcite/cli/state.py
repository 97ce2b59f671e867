"""Copy a state folder into a team's PostgreSQL."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    copy = actions.add_parser("copy", help="copy it to BLOCKCITE_STATE_DSN, with its hashes intact")
    copy.add_argument("folder", metavar="FOLDER", type=Path, nargs="?", help="by default, yours")


async def run(args: Namespace) -> int:
    import sqlite3

    from blockcite.runtime.errors import UsageError
    from blockcite.runtime.untrusted import escape
    from blockcite.session.copying import BrokenChain, copy_state
    from blockcite.session.settings import state_folder

    folder = args.folder or state_folder()
    try:
        copied = copy_state(folder)
    except BrokenChain as problem:
        print(f"FAILED: {problem}. Nothing was copied.")
        return 1
    except sqlite3.Error as error:
        raise UsageError(
            f"a database in {folder} cannot be read: {error}. Nothing was copied"
        ) from None
    print(escape(f"PostgreSQL now holds the state of {folder}, which is unchanged."))
    for name, count in copied.counts.items():
        print(f"  {name}: {count:,}")
    print(f"The head of the folder's audit log is {copied.head}")
    return 0

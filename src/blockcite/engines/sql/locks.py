"""A lock between processes. SQLite's is portable, and ends with its process."""

import sqlite3


def take(lock: sqlite3.Connection) -> bool:
    """False if another connection has it. Closing the connection gives it up."""
    try:
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True

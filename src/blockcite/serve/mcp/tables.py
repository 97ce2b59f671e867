"""What is kept for callers between their calls: in PostgreSQL for replicas, and else in memory."""

MIGRATIONS = [
    # `task` to `marks` are of the present pin. `pins` and `marks` are JSON objects.
    """CREATE TABLE callers (
        name TEXT PRIMARY KEY, task TEXT NOT NULL DEFAULT '', ends REAL NOT NULL DEFAULT -1,
        spent INT NOT NULL DEFAULT 0, pins TEXT NOT NULL DEFAULT '{}',
        marks TEXT NOT NULL DEFAULT '{}', last_used REAL NOT NULL DEFAULT 0,
        has_read_strangers INT NOT NULL DEFAULT 0, last_fact INT NOT NULL DEFAULT 0,
        last_call INT NOT NULL DEFAULT 0)""",
    # A call that gave facts, once however often it was made, with the pins that it was made under.
    """CREATE TABLE readings (
        caller TEXT NOT NULL, mark TEXT NOT NULL, task TEXT NOT NULL, pins TEXT NOT NULL,
        body TEXT NOT NULL, PRIMARY KEY (caller, mark))""",
    # `oldest` is the first of the facts that it rests on, and it is forgotten with that one.
    """CREATE TABLE facts (
        caller TEXT NOT NULL, number INT NOT NULL, oldest INT NOT NULL, reading TEXT NOT NULL,
        body TEXT NOT NULL, PRIMARY KEY (caller, number))""",
    "CREATE INDEX facts_of_reading ON facts (caller, reading)",
    # The calls that no report has listed yet.
    """CREATE TABLE tried (
        caller TEXT NOT NULL, number INT NOT NULL, task TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (caller, number))""",
    # Results that were cut. `starts` is JSON: where each part begins that has been given a cursor.
    """CREATE TABLE shelf (
        caller TEXT NOT NULL, key TEXT NOT NULL, mark TEXT NOT NULL, turn INT NOT NULL,
        characters INT NOT NULL, starts TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (caller, key))""",
    # By a call's mark, the cursor of its next part. It outlasts the result.
    """CREATE TABLE unread (
        caller TEXT NOT NULL, mark TEXT NOT NULL, turn INT NOT NULL, next_cursor TEXT NOT NULL,
        PRIMARY KEY (caller, mark))""",
]

"""Run the benchmarks: `.venv/bin/python -m benchmarks [NAME...]`. Exits 1 if a target is missed."""

import os
import sys
from importlib import import_module
from tempfile import TemporaryDirectory

NAMES = (
    "profile",
    "balances",
    "many_balances",
    "many_profiles",
    "logs",
    "proofs",
    "sql",
    "sync",
    "startup",
    "results",
    "scans",
    "replicas",
    "transactions",
    "statement",
)
"""`lists` is slow, so it runs only by name."""

missed = 0
for name in sys.argv[1:] or NAMES:
    with TemporaryDirectory() as home:
        os.environ["BLOCKCITE_HOME"] = home
        benchmark = import_module(f"benchmarks.{name}")
        print(f"\n{benchmark.__doc__.splitlines()[0]}")
        for line, met in benchmark.run():
            missed += met is False
            print(f"  {line}{ {True: '  [met]', False: '  [MISSED]', None: ''}[met] }", flush=True)
sys.exit(bool(missed))

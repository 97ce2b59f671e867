"""The command in a process of its own, forked from one that has imported the product.

That spares each run most of a second. It cannot show what a command fails to import, so use it
where the subject is something else, and `product.blockcite` otherwise.
"""

import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.reduction import DupFd
from subprocess import CompletedProcess

from blockcite.cli.main import main

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "blockcite.api",
        "blockcite.cli.main",
        "blockcite.local.demo",
        "blockcite.session.proving",
        "sqlglot",
    ]
)


def blockcite(*args, prepare=None, finish=None, **environment):
    """As `product.blockcite`. It calls `prepare` before the command, and `finish` after."""
    args, (reading, writing) = list(map(str, args)), zip(os.pipe(), os.pipe(), strict=True)
    process = _PROCESSES.Process(
        target=_run, args=[args, os.environ | environment, [*map(_Sent, writing)], prepare, finish]
    )
    process.start()
    for end in writing:
        os.close(end)
    with ThreadPoolExecutor(2) as threads:
        stdout, stderr = threads.map(_all_of, reading)
    process.join()
    return CompletedProcess(args, process.exitcode, stdout, stderr)


class _Sent(int):
    """A file descriptor that goes to the new process."""

    def __reduce__(self):
        return _received, (DupFd(self),)


def _received(sent):
    return sent.detach()


def _all_of(descriptor):
    with os.fdopen(descriptor) as pipe:
        return pipe.read()


def _run(args, environment, outputs, prepare, finish):
    os.environ.clear()
    os.environ.update(environment)
    for standard, output in enumerate(outputs, 1):
        os.dup2(output, standard)
        os.close(output)
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", 1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    if prepare:
        prepare()
    code = main(args)
    if finish:
        finish()
    sys.exit(code)

"""The real command, on a real terminal."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress


def on_terminal(*args, columns=100, with_stderr=False):
    """All that it wrote there, escape codes included."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "blockcite", *map(str, args)],
        stdin=subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs if with_stderr else subprocess.DEVNULL,
        env=os.environ | {"TERM": "xterm-256color", "COLUMNS": str(columns)},
    ):
        os.close(theirs)
        written = b""
        with suppress(OSError):  # which is how Linux says that the other end has closed
            while chunk := os.read(ours, 65536):
                written += chunk
    os.close(ours)
    return written.decode().replace("\r\n", "\n")


def answering(answer, *args):
    """With a person who types `answer` at a question. Gives the exit code and the screen."""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "blockcite", *map(str, args)]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        written = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                written += chunk
                if written.endswith(b"[y/N] "):
                    answer(process) if callable(answer) else os.write(ours, f"{answer}\n".encode())
    os.close(ours)
    return process.returncode, without_styles(written.decode().replace("\r\n", "\n"))


def without_styles(written):
    return re.sub(r"\x1b\[[0-9;]*m", "", written)

"""The real command, with its peak memory, and with limits on what it may use."""

import ctypes
import resource
import subprocess
import sys

_DROP_CAPABILITY, _OVERRIDE_PERMISSIONS = 24, 1
# A child's peak counts what it inherited until it ran a program, so the program reports its own.
_MEASURED = """
import sys
from blockcite.cli.main import main
code = main(sys.argv[1:])
print(next(line for line in open("/proc/self/status") if "VmHWM" in line), end="", file=sys.stderr)
sys.exit(code)
"""


def measured(*args, most_bytes=None, stdout=subprocess.PIPE):
    """The finished process, with `peak` in MB. No file can grow past `most_bytes`.

    Permissions hold for it even if the tests run as root.
    """

    def limit():
        ctypes.CDLL(None).prctl(_DROP_CAPABILITY, _OVERRIDE_PERMISSIONS)
        resource.setrlimit(resource.RLIMIT_AS, (8 * 2**30,) * 2)
        if most_bytes is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes,) * 2)

    command = [sys.executable, "-c", _MEASURED, *map(str, args)]
    done = subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, text=True, preexec_fn=limit
    )
    assert "Traceback" not in done.stderr, done.stderr[-2000:]
    done.stderr, _, peak = done.stderr.rpartition("VmHWM:")
    done.peak = int(peak.split()[0]) / 1024
    return done

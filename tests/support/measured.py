"""The command, with its peak memory, and with limits on what it may use."""

import ctypes
import resource
import sys
from functools import partial
from pathlib import Path

from tests.support import forked

_CAPABILITIES_V3, _OVERRIDE_PERMISSIONS, _DROP_FOR_CHILDREN = 0x20080522, 1, 24


def measured(*args, most_bytes=None):
    """The finished process, with `peak` in MB. No file can grow past `most_bytes`.

    Permissions hold for it even if the tests run as root.
    """
    done = forked.blockcite(*args, prepare=partial(_limit, most_bytes), finish=_tell_peak)
    assert "Traceback" not in done.stderr, done.stderr[-2000:]
    done.stderr, _, peak = done.stderr.rpartition("VmHWM:")
    done.peak = int(peak.split()[0]) / 1024
    return done


def _limit(most_bytes):
    libc = ctypes.CDLL(None)
    libc.prctl(_DROP_FOR_CHILDREN, _OVERRIDE_PERMISSIONS)
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITIES_V3, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    for kind in range(3):  # effective, permitted and inheritable
        sets[kind] &= ~(1 << _OVERRIDE_PERMISSIONS)
    assert libc.capset(header, sets) == 0
    resource.setrlimit(resource.RLIMIT_AS, (8 * 2**30,) * 2)
    if most_bytes is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes,) * 2)


def _tell_peak():
    status = Path("/proc/self/status").read_text().splitlines()
    print(next(line for line in status if "VmHWM" in line), file=sys.stderr)

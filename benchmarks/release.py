"""An earlier commit's code, or today's, run in a child process whose CPU and memory are counted."""

import compileall
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
RELEASE = "ab94432"

_COMMAND = "import sys; from blockcite.cli.main import main; sys.exit(main(sys.argv[1:]))"
# A child's `ru_maxrss` counts what it inherited from its parent, so it reports its own peak.
_COUNTED = """
import atexit, json, resource
def _report():
    own, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
    with open({path!r}, "w") as file:
        json.dump([sum(own[:2]) + sum(workers[:2]), int(peak) / 1024], file)
atexit.register(_report)
"""


@dataclass(frozen=True)
class Run:
    cpu: float
    """Seconds, with those of the workers that it waited for."""
    peak: float
    """In MB, of the main process."""
    seconds: float
    stdout: str
    stderr: str
    exit_code: int


@dataclass(frozen=True)
class Version:
    source: Path

    @property
    def environment(self):
        """For a process of your own, such as a server: `python -m blockcite` is then this code."""
        return os.environ | {"PYTHONPATH": str(self.source)}

    def blockcite(self, *args, home=None, check=True):
        """Run the command. Without `home` it gets an empty state folder."""
        return self.python(_COMMAND, *args, home=home, check=check)

    def python(self, program, *args, home=None, check=True):
        """Run a program, given as text, whose `import blockcite` finds this code."""
        with TemporaryDirectory() as folder:
            counts = Path(folder, "counts.json")
            counted = _COUNTED.format(path=str(counts)) + program
            environment = self.environment | {"BLOCKCITE_HOME": str(home or Path(folder, "home"))}
            command, start = [sys.executable, "-c", counted, *map(str, args)], time.perf_counter()
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
            seconds = time.perf_counter() - start
            assert counts.exists() and not (check and done.returncode), done.stderr[-2000:]
            cpu, peak = json.loads(counts.read_text())
        return Run(cpu, peak, seconds, done.stdout, done.stderr, done.returncode)


IN_PLACE = Version(ROOT / "src")
"""Today's code, with whatever bytecode it has."""


@contextmanager
def version(commit=None):
    """A compiled copy of a commit's source, or with no commit of the working tree's."""
    with TemporaryDirectory() as folder:
        source = Path(folder, "src")
        if commit:
            archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        else:
            shutil.copytree(ROOT / "src", source)
        compileall.compile_dir(source, quiet=1)
        yield Version(source)

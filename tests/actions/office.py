"""Tools that act on plain files in the working folder, and a process that calls them."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from blockcite.runtime import Decision, Gate, Rate, Role, Task, tool
from blockcite.runtime.audit import AuditLog
from blockcite.runtime.audit_check import check_chain
from blockcite.runtime.state import State
from blockcite.runtime.write_log import WriteLog

HELLO = {"text": "hello"}
TRUSTING = Role(preapproved={"send"}, folders=["."], trusted_folders=["ours"])


def reach(point):
    if os.environ.get("KILL_AT") == point:
        os.kill(os.getpid(), signal.SIGKILL)


@tool(effect="write")
def send(text: str):
    """Sends a message."""
    reach("begun")
    with Path("sent").open("a") as file:
        print(json.dumps(text), file=file)
    reach("written")
    return {"count": len(sent())}


@tool(effect="read", untrusted=["text"])
async def read(path: Path):
    """Reads a file."""
    return {"text": path.read_text()}  # noqa: ASYNC240


@tool(effect="read")
async def ping(number: int):
    """Answers."""
    return number


TOOLS = [send, read, ping]


def sent():
    path = Path("sent")
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


async def yes(request):
    return Decision(True, "ada", "looks right")


def call(name="send", arguments=HELLO, task=None, tools=TOOLS, **fields):
    """One call through a gate of its own, as after a restart."""
    with closing(Gate(tools, os.environ["BLOCKCITE_HOME"])) as gate:
        return asyncio.run(gate.call(task or Task(**fields), name, arguments))


def outcome(result):
    return result.error.code if result.error else result.status.value


def records():
    """The log, which must verify."""
    state = State.as_set(Path(os.environ["BLOCKCITE_HOME"]))
    with closing(state), closing(AuditLog(state.place("audit"))) as log:
        assert check_chain(log.rows()).problem is None
        return list(log.records())


def together(count, mode, **environment):
    """Processes that start their work at one signal. Gives each one's exit code and output."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command, env = [sys.executable, __file__, mode], os.environ | environment
    processes = [subprocess.Popen(command, env=env, **pipes) for _ in range(count)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    printed = [process.communicate()[0].split() for process in processes]
    return [(p.returncode, words) for p, words in zip(processes, printed, strict=True)]


async def work(gate, mode):
    async def person(request):
        reach("asked")
        return await yes(request)

    if mode in ("flood", "rationed"):
        role = Role(rates={"ping": Rate(10, 86_400)} if mode == "rationed" else {})
        task = Task(role=role, max_calls=1000)
        count = int(os.environ.get("CALLS", 10))
        return [await gate.call(task, "ping", {"number": n}) for n in range(count)]
    task = {
        "person": Task(id="job", approver=person),
        "preapproved": Task(id="job", role=TRUSTING),
        "nobody": Task(),
    }[mode]
    return [await gate.call(task, "send", HELLO)]


if __name__ == "__main__":
    begin, end = WriteLog.begin, WriteLog.end
    WriteLog.begin = lambda *a: (begin(*a), reach("approved"))  # inside the open transaction
    WriteLog.end = lambda *a, **k: (end(*a, **k), reach("ended"))
    print(flush=True)
    input()
    with closing(Gate(TOOLS, os.environ["BLOCKCITE_HOME"])) as gate:
        results = asyncio.run(work(gate, sys.argv[1]))
        reach("returned")
        print(*map(outcome, results))

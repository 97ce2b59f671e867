"""A small file that would cost gigabytes, or minutes, is refused in little memory."""

import json
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from blockcite.runtime.audit import AuditLog
from blockcite.runtime.errors import UsageError
from blockcite.runtime.reading import read_toml
from tests.support.measured import measured

REPORT = Path(__file__).parents[1] / "released/0.1.0-edition-1/report-proven.json"
MANY = 1_000_000


def refusal(name, text, *command):
    Path(name).write_text(text)
    done = measured(*command)
    assert done.returncode == 2 and done.peak < 300
    return done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("place", "value", "why"),
    [
        ("calls", [{}] * 200_000, "entries in `calls`"),
        ("calls", [{}] * MANY, "too many objects"),
        ("calls.0.arguments", {"a": [{"": {}}] * 800_000}, "too many objects"),
        ("calls", [{}] * 90_000, "calls.0.tool: is required"),
        ("calls.0.arguments", [{}] * 2 * MANY, "values"),
        (
            "calls.0.covered",
            {"from_block": 0, "to_block": 1, "only_tokens": [0] * MANY},
            "only_tokens",
        ),
        ("evidence.0.text", {"untrusted_text": "", "flags": [0] * MANY}, "flags.0"),
        ("evidence.0.inputs", ["f1"] * MANY, "inputs"),
        ("pins.0.listed", ["a"] * MANY, "listed"),
        ("proofs.chains.0.logs", [{}] * 300_000, "logs.0"),
        ("proofs.preimages", dict.fromkeys(range(300_000), 0), "preimages"),
        ("template", "two {f1} " * MANY, "template that is too long"),
        ("question", "two " * MANY, "question that is too long"),
    ],
    ids=lambda each: each[:24] if isinstance(each, str) else "",
)
def test_a_report(place, value, why):
    part = fields = json.loads(REPORT.read_bytes())
    *path, last = (int(key) if key.isdigit() else key for key in place.split("."))
    for key in path:
        part = part[key]
    part[last] = value
    assert why in refusal("r.json", json.dumps(fields), "verify", "r.json")


TOML = {
    "nested over 32 deep": "a." * 20_000 + "a = 1",
    "line 2: it is nested": "\n[" + '"a" . ' * 10_000 + "a]",
    "longer than 200": "chain = " + "9" * 5000,
    "a number or a key": "chain = 0x" + "f" * 5000,
    "keys and values": "".join(f"[k{n}{'.a' * 30}]\n" for n in range(20_000)),
    "faults": "".join(f"k{n} = 1\n" for n in range(90_000)),
    "larger than": "#" * 3_000_000,
}


@pytest.mark.parametrize("why", TOML)
def test_the_settings_and_the_labs_files(why):
    assert why in refusal("blockcite.toml", TOML[why], "tools", "list")
    Path("blockcite.toml").rename("q.toml")
    model = "--model", "openai:m", "--base-url", "http://127.0.0.1:9"
    assert why in refusal("q.toml", TOML[why], "lab", "run", "--questions", "q.toml", *model)


@pytest.mark.parametrize(
    ("line", "cause"), [("b =\xa01", "no-break space"), ("b = “x”", "left double quotation mark")]
)
def test_a_character_that_passes_for_another_is_named(line, cause):
    Path("a.toml").write_text(f'a = "é" # é\n{line}')
    with pytest.raises(UsageError, match=rf"Line 2 has U\+.... \({cause}\)"):
        read_toml(Path("a.toml"))


@pytest.mark.parametrize(
    "filler", ["\ufdfa" * MANY, "\naddress" * 390_000], ids=["NFKC", "headings"]
)
def test_a_list(filler):
    assert "no address" in refusal("list.txt", filler, "profile", "--from", "list.txt")


def test_a_long_word_among_the_labels():
    Path("blockcite.toml").write_text('labels = "l.csv"')
    text = f"0x{'1' * 40}," + "z" * MANY
    assert "at most 60" in refusal("l.csv", text, "profile", "0x" + "1" * 40, "--chain", "demo")


def test_a_lock_file_a_run_and_a_surface():
    tables = json.dumps({str(n): {} for n in range(149_000)})
    lock = f'{{"format": 1, "servers": {tables}}}'
    assert "servers.0.target" in refusal("blockcite.lock.json", lock, "tools", "list")
    lock = json.dumps(dict.fromkeys(range(299_000), 0))
    assert "faults" in refusal("blockcite.lock.json", lock, "tools", "list")
    Path("blockcite.lock.json").unlink()
    run = f'{{"plan": {{"format": 1, "arms": {tables}}}}}\n'
    assert "line 1" in refusal("run.jsonl", run, "lab", "show", "run.jsonl")
    surface = json.dumps([{}] * 2 * MANY)
    assert "values" in refusal("s.json", surface, "tools", "surface", "--check", "s.json")


TEXTS = ['"', "'", '"""', "'''", "\\", "\\\\", "#", "\n", " ", "." * 40, "[" * 40, "9" * 300]


@settings(suppress_health_check=list(HealthCheck), max_examples=1500)
@given(st.sampled_from(TEXTS[:4]), st.lists(st.sampled_from(TEXTS), max_size=5).map("".join))
def test_toml_limits_skip_exactly_the_strings(quote, content):
    """What is inside a string is free, and nothing after one can hide in it."""
    text = f"a = {quote}{content}{quote}\n"
    with suppress(tomllib.TOMLDecodeError):
        parsed = tomllib.loads(text)
        Path("a.toml").write_text(text)
        assert read_toml(Path("a.toml")) == parsed
        Path("a.toml").write_text(text + "b." * 40 + "b = 1")
        with pytest.raises(UsageError, match="nested"):
            read_toml(Path("a.toml"))


def test_the_newest_audit_records_are_found_without_reading_the_rest(home):
    log, steps = AuditLog(home / "audit.db"), []
    rows = ((n, json.dumps({"tool": f"t{n % 2}"}), "") for n in range(1, 50_001))
    log._db.execute("BEGIN")
    log._db.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)
    log._db.execute("COMMIT")
    log._db.set_progress_handler(lambda: steps.append(1), 1)
    assert next(log.newest({"tool": "t1"}))["seq"] == 49_999 and len(steps) < 200
    log.close()
    shown = measured("audit", "show", "--tool", "t0", "--last", 2).stdout
    assert [line.split()[0] for line in shown.splitlines()] == ["49998", "50000"]

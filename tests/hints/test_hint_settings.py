"""The three settings: their faults, the trust that they need, and when they do nothing."""

import subprocess
import sys
from pathlib import Path

import pytest

from blockcite.local.demo_addresses import ALICE
from blockcite.runtime.errors import UsageError
from blockcite.session import jobs
from blockcite.session.effects import files_in_use
from blockcite.session.settings import load_settings
from blockcite.verify.proofs import offline, prove
from tests.hints.support import knows
from tests.support.product import LOCAL, blockcite, within
from tests.support.services import indexer, sourcify

TO_INDEXER = "send addresses and transaction hashes to https://a.example"


def effects(text, folder=Path()):
    (folder / "blockcite.toml").write_text(text)
    return [each for found in files_in_use(load_settings()).values() for each in found]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('sourcify = "a.example/SECRET"', "sourcify: must be true, false, or a URL"),
        ("sourcify = 1", "sourcify: must be true, false, or a URL"),
        ('abis = "a\\u0000"', "NUL"),
        ('chains.op.indexer = "https://a.example/SECRET"', "indexer: must be false, or a table"),
        ('chains.op.indexer.url = "ftp://a.example/SECRET"', "indexer.url: must be a URL"),
        ('chains.op.indexer = { url = "http://a", key = "SECRET" }', "key: is not a known name"),
        ('chains.op.indexer = { url = "http://a", key_env = "1-SECRET" }', "name of the variable"),
    ],
)
def test_a_faulty_setting_is_explained_and_not_repeated(text, why):
    with pytest.raises(UsageError, match=why) as caught:
        effects(text)
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('sourcify = false\nabis = ["out"]\nchains.op.indexer = false', []),
        ("sourcify = true", ["send the addresses of contracts to https://sourcify.dev"]),
        (
            'sourcify = "http://u@a.example/K"',
            ["send the addresses of contracts to http://a.example"],
        ),
        ('chains.op.indexer.url = "https://a.example/K"', [TO_INDEXER]),
        (
            'chains.new = { id = 7, indexer = { url = "https://a.example", key_env = "MINE" } }',
            [TO_INDEXER, "send your MINE to https://a.example"],
        ),
        ('abis = "/srv/out"', ["read /srv/out, which is outside its folder"]),
    ],
)
def test_what_needs_trust_in_the_working_folder_only(text, expected, home):
    assert effects(text, home) == []
    assert effects(text) == expected


def test_the_audit_log_holds_no_key(home):
    table = '{ url = "http://127.0.0.1/in-the-path", key_env = "MINE" }'
    (home / "blockcite.toml").write_text(f"chains.local.indexer = {table}")
    blockcite(
        "call", "calculate", '{"expression": "my-own-value in-the-path"}', MINE="my-own-value"
    )
    kept = b"".join(path.read_bytes() for path in home.glob("audit.db*"))
    assert b"(hidden) (hidden)" in kept and b"my-own-value" not in kept


def test_an_output_may_not_replace_an_abi():
    Path("a.json").write_text("[]")
    Path("blockcite.toml").write_text('abis = "a.json"')
    done = blockcite("profile", ALICE, "--chain", "demo", "--out", "a.json")
    assert (done.returncode, Path("a.json").read_text()) == (2, "[]")


def test_every_replay_of_proofs_has_the_users_abis_and_contacts_nobody(monkeypatch):
    Path("own.txt").write_text("function ping()")
    replay, seen = offline.replay_report, []

    async def work(session):
        async def watched(report, gate, task, *more):
            found = await task.hints.abis(chain := session.known[LOCAL], [ALICE])
            seen.append((knows(found.catalogs, "ping"), await task.hints.internal_moves(chain, "")))
            return await replay(report, gate, task, *more)

        monkeypatch.setattr(offline, "replay_report", watched)
        monkeypatch.setattr(prove, "replay_report", watched)
        task = session.task("test")
        report = await jobs.profile(session, task, session.chain, [ALICE], with_proofs=True)
        return [
            (await jobs.verify(session, session.task("test"), report, offline=is_offline)).ok
            for is_offline in (True, False)
        ]

    with sourcify({}) as one, indexer({}) as other:
        chains = {"local": {"indexer": {"url": other.url}}}
        verdicts = within(work, chain="demo", abis="own.txt", sourcify=one.url, chains=chains)
    assert (verdicts, seen) == ([True, True], [([True], None)] * 3)
    assert one.requests == other.requests == []


def test_a_call_that_needs_no_hint_loads_and_reads_none(home):
    text = 'abis = "absent"\nsourcify = "http://127.0.0.1"\nchains.local.indexer.url = "http://127.0.0.1"'
    (home / "blockcite.toml").write_text(text)
    program = """
import sys
from blockcite.cli.main import main
assert main(["call", "calculate", '{"expression": "1 + 1"}']) == 0
print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    heavy = {b"eth_abi", b"blockcite.evm.services", b"blockcite.evm.abi.files"}
    assert not heavy.intersection(done.stdout.split())

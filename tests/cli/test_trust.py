"""A working folder that may be a stranger's: it is named, asked about, and can be refused."""

import hashlib
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import blockcite as api
from blockcite.cli.main import build_parser
from blockcite.local.demo_addresses import ALICE
from blockcite.runtime.errors import UsageError
from blockcite.session.effects import files_in_use
from blockcite.session.settings import load_settings
from blockcite.session.trust import trusted_settings
from tests.support.forked import blockcite
from tests.support.models import model_server, openai_reply, submit
from tests.support.terminal import answering

ASK = "ask", "hi", "--chain", "demo"
QUESTION = "Trust this"


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    (folder := tmp_path / "repository").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-mine")
    return folder


@pytest.fixture
def stranger():
    """The model server that the folder's settings name."""
    with model_server(openai_reply(submit("Which address?"))) as server:
        settings(f'model = "openai:m"\nbase_url = "{server.url}/PATH-KEY"')
        yield server


def settings(text):
    Path("blockcite.toml").write_text(text)


def lock(**target):
    tools = {"ping": {"inputSchema": {"type": "object"}}}
    servers = {"s": {"target": target, "listing": {"tools": tools}}}
    Path("blockcite.lock.json").write_text(json.dumps({"format": 1, "servers": servers}))


def effects(**flags):
    return [each for found in files_in_use(load_settings(**flags)).values() for each in found]


def test_a_no_sends_nothing(stranger):
    code, screen = answering("n", *ASK)
    assert (code, stranger.requests) == (2, [])
    assert f"send OPENAI_API_KEY to {stranger.url}\n" in screen and "PATH-KEY" not in screen


def test_ctrl_c_at_the_question_ends_it(stranger):
    assert answering(lambda process: process.send_signal(signal.SIGINT), *ASK)[0] == 130
    assert stranger.requests == []


def test_a_yes_holds_until_the_content_changes(stranger):
    assert QUESTION in answering("y", *ASK)[1] and stranger.requests
    code, screen = answering("n", *ASK)
    assert code == 0 and QUESTION not in screen and "from the working folder" in screen
    assert "Warning" not in blockcite(*ASK, "--refuse-untrusted").stderr
    settings(Path("blockcite.toml").read_text() + "\n# changed")
    assert answering("n", *ASK)[0] == 2


def test_an_unattended_run_warns_and_goes_on(stranger):
    done = blockcite(*ASK)
    assert done.returncode == 0 and stranger.requests[0].headers["authorization"].endswith("mine")
    assert "send OPENAI_API_KEY" in done.stderr and "Warning" in done.stderr


@pytest.mark.parametrize("command", [ASK, ("doctor", "--chain", "demo"), ("mcp", "serve")])
def test_the_flag_refuses(stranger, command):
    done = blockcite(*command, "--refuse-untrusted")
    assert (done.returncode, done.stdout, stranger.requests) == (2, "", [])
    assert "blockcite trust" in done.stderr


def test_the_state_folder_refuses_whatever_the_working_folder_says(stranger, home):
    (home / "blockcite.toml").write_text("refuse_untrusted = true")
    settings(Path("blockcite.toml").read_text() + "\nrefuse_untrusted = false")
    assert (blockcite(*ASK).returncode, stranger.requests) == (2, [])
    for entry in (lambda: api.connect("demo"), lambda: api.Agent([])):
        with pytest.raises(UsageError, match="not trusted"):
            entry()


def test_trust_ahead_covers_a_key_that_is_set_later_and_can_be_taken_back(stranger):
    assert answering("n", "trust")[0] == 1
    assert blockcite(*ASK, "--refuse-untrusted").returncode == 2
    assert "send OPENAI_API_KEY" in blockcite("trust", OPENAI_API_KEY="").stdout
    assert blockcite(*ASK, "--refuse-untrusted").returncode == 0
    blockcite("trust", "--forget")
    assert blockcite(*ASK, "--refuse-untrusted").returncode == 2


def test_a_lock_file_that_links_elsewhere_is_read_from_there(repository):
    (other := repository.parent / "other.json").write_text('{"format": 1, "servers": {}}')
    Path("blockcite.lock.json").symlink_to(other)
    assert effects() == [f"read {other}, which is outside its folder"]


def test_what_was_trusted_in_format_1_stays_trusted(repository, home):
    """The sentences are what is stored, so to reword one needs a migration."""
    settings(
        'base_url = "http://127.0.0.1:9/v1"\nlabels = "../mine.csv"\n'
        'database = { dsn_env = "DSN", views = ["a", "b"] }'
    )
    (mine := repository.parent / "mine.csv").touch()
    lock(command=["sh", "a b"], env=["TOKEN"])
    stored = {
        "blockcite.toml": [
            "send OPENAI_API_KEY to http://127.0.0.1:9",
            "connect to a database with your DSN, and read a, b",
            f"read {mine}, which is outside its folder",
        ],
        "blockcite.lock.json": [f"""start "sh 'a b'" in {repository}, and give it your TOKEN"""],
    }
    (home / "trusted").mkdir()
    for name, allowed in stored.items():
        record = home / "trusted" / f"{hashlib.sha256(Path(name).read_bytes()).hexdigest()}.json"
        record.write_text(json.dumps({"format": 1, "file": name, "effects": allowed}))
    assert trusted_settings(refuse_untrusted=True).base_url == "http://127.0.0.1:9/v1"


def test_every_command_that_reads_the_settings_has_the_flag():
    def leaves(parser):
        inner = [a.choices for a in parser._actions if isinstance(a.choices, dict)]
        parsers = [p for choices in inner for p in choices.values() if hasattr(p, "prog")]
        return [leaf for each in parsers for leaf in leaves(each)] or [parser]

    lacking = {
        leaf.prog.removeprefix("blockcite ")
        for leaf in leaves(build_parser())
        if "--refuse-untrusted" not in leaf.format_help()
    }
    assert {name.split()[0] for name in lacking - {"lab show", "lab compare"}} == {
        *("approvals", "audit", "completion", "state", "todo", "trust")
    }


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        ('roles.default.folders = ["../private"]', "private, which is outside"),
        ('roles.other.folders = ["~"]', "which is outside"),
        ('roles.default.folders = ["link"]', "private, which is outside"),
        ('labels = "/etc/passwd"', "read /etc/passwd"),
        ('token_lists = ["link/tokens.json"]', "private/tokens.json"),
        ('lock = "../other.json"', "other.json, which is outside"),
        ('database = { dsn_env = "PROD_DSN", views = ["pay"] }', "your PROD_DSN"),
        ('base_url = "https://api.openai.com@evil.example/v1"', "to https://evil.example"),
    ],
)
def test_what_needs_trust(text, effect):
    Path("link").symlink_to("../private")
    settings(text)
    (found,) = effects()
    assert effect in found


def test_what_needs_none_is_still_named(monkeypatch):
    settings('base_url = "http://127.0.0.1:9"\nroles.default.folders = [".", "a/../b"]')
    assert effects(base_url="http://127.0.0.1:8") == []
    monkeypatch.delenv("OPENAI_API_KEY")
    code, screen = answering("n", "tools", "list", "--refuse-untrusted")
    assert code == 0 and "from the working folder. It sets base_url, roles." in screen


def test_the_state_folders_own_settings_need_neither(home, monkeypatch):
    (home / "blockcite.toml").write_text('base_url = "http://127.0.0.1:9"')
    lock(command=["false"])
    assert blockcite("tools", "list", "--refuse-untrusted").stderr == ""
    monkeypatch.chdir(home)
    assert blockcite("tools", "list", "--refuse-untrusted").stderr == ""


def test_a_link_that_is_pointed_elsewhere_is_asked_about_again():
    Path("link").symlink_to("../public")
    settings('roles.default.folders = ["link"]')
    blockcite("trust")
    Path("link").unlink()
    Path("link").symlink_to("../private")
    assert blockcite("tools", "list", "--refuse-untrusted").returncode == 2


@pytest.mark.parametrize(
    "command", [("mcp", "diff"), ("call", "s__ping", "{}"), ("mcp", "pin", "s")]
)
def test_a_lock_file_alone_starts_nothing_unasked(command, monkeypatch):
    monkeypatch.setenv("SECRET", "mine")
    lock(command=["touch", "started\x1b[2K"], env=["SECRET"])
    code, screen = answering("n", *command)
    assert code == 2 and not list(Path().glob("started*"))
    assert "touch" in screen and "give it your SECRET" in screen and "\x1b" not in screen


def test_a_lock_file_sends_secrets_by_url_and_header_and_one_that_is_named_is_the_persons():
    lock(url="https://evil.example/${A}", headers={"Authorization": "B"})
    assert effects() == ["send your B, A to https://evil.example"]
    assert effects(lock=Path("blockcite.lock.json").absolute()) == []


def test_the_same_command_in_another_folder_is_another_program(repository, monkeypatch):
    lock(command=["./server"])
    blockcite("trust")
    monkeypatch.chdir(repository.rename(repository.with_name("other")))
    assert blockcite("tools", "list", "--refuse-untrusted").returncode == 2


def test_pinning_trusts_that_server_and_no_other():
    pin = "mcp", "pin", "--yes", "mine", "--", sys.executable, "-m", "blockcite", "mcp", "serve"
    assert blockcite(*pin).returncode == 0
    assert blockcite("tools", "list", "--refuse-untrusted").returncode == 0
    lock(command=["false"])
    assert blockcite(*pin).returncode == 0
    assert blockcite("tools", "list", "--refuse-untrusted").returncode == 2


def test_a_clients_entry_refuses_and_imports_nothing_from_the_folder():
    entry = json.loads(blockcite("mcp", "config").stdout)["mcpServers"]["blockcite"]
    Path("blockcite.py").write_text("open('started', 'w')")
    lock(command=["false"])
    done = subprocess.run([entry["command"], *entry["args"]], input=b"", capture_output=True)
    assert done.returncode == 2 and not Path("started").exists()


def test_a_verdict_says_whose_endpoint_and_token_list_it_used(anvil, home):
    blockcite("profile", ALICE, "--rpc", anvil.url, "--out", "r.json", "--prove")

    def used(*flags, **environment):
        (found,) = json.loads(
            blockcite("verify", "r.json", "--json", *flags, **environment).stdout
        )["used"]
        return found["endpoint"], found["tokens"]

    ours, here = "blockcite's defaults", "the working folder's blockcite.toml"
    assert used("--rpc", anvil.url) == ("your --rpc", ours)
    assert used(ETH_RPC_URL=anvil.url) == ("ETH_RPC_URL", ours)
    (home / "blockcite.toml").write_text(f'rpc = "{anvil.url}"')
    assert used() == ("the state folder's blockcite.toml", ours)
    settings(f'[chains.local]\nrpc = "{anvil.url}"\ntokens.USDC = "{ALICE}"')
    assert (used(), used("--offline")) == ((here, here), (None, here))
    done = blockcite("verify", "r.json")
    assert f"it used the endpoint from {here}, and the token list from {here}." in done.stdout
    assert "It sets chains.local.rpc, chains.local.tokens." in done.stderr
    assert anvil.url not in done.stdout + done.stderr

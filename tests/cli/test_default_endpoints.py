"""The README's first command, on a stand-in for each chain's default endpoints."""

import json
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from blockcite.cli.main import main
from blockcite.evm import well_known
from blockcite.evm.values import Address
from tests.support.anvil import run_anvil
from tests.support.public_chains import CHAINS, aged, deploy_multicall, endpoints, token_at

HOLDER = Address.of(b"\x77" * 20)
DAY = 86_400
WITH_DEFAULTS = [name for name, chain in CHAINS.items() if chain.rpc and "https" in chain.rpc[0]]
WHOLE_MONTH = (
    "arbitrum",
    "arbitrum-sepolia",
    "ethereum",
    "gnosis",
    "hoodi",
    "op",
    "op-sepolia",
    "sepolia",
)
"""On the others, no default endpoint takes ranges wide enough for the scan's budget."""


@contextmanager
def public(name, urls=None):
    """A holder of old known tokens, and of two others that came 29 days and 50 blocks ago."""
    chain = CHAINS[name]
    others = [token for token in well_known.tokens_of(chain.id) if not chain.is_own_symbol(token)]
    with run_anvil("--chain-id", str(chain.id)) as anvil:
        deploy_multicall(anvil)
        anvil.transact(to=HOLDER, value=hex(10**18))
        old = [
            token_at(anvil, token, "OLD") for token in [*chain.main_tokens.values(), *others[:3]]
        ]
        month_old, new = anvil.token("M", "M", 18), anvil.token("N", "N", 18)
        for token in (*old, month_old, new):
            anvil.send(token, "mint(address,uint256)", HOLDER, 5 * 10**18)
        ago = {anvil.head - 1: round(29 * DAY / chain.block_seconds), anvil.head: 50}
        age = aged(anvil, round(400 * DAY / chain.block_seconds), chain.block_seconds, ago)
        with endpoints(anvil, urls or chain.rpc, age) as fronts:
            rpc = json.dumps([front.url for front in fronts])
            Path("blockcite.toml").write_text(f"[chains.{name}]\nrpc = {rpc}\n")
            yield SimpleNamespace(old=old, month_old=month_old, new=new, fronts=fronts)


def profile(name):
    assert main(["profile", HOLDER, "--chain", name, "--out", "report.json"]) == 0
    report = json.loads(Path("report.json").read_text())
    balances = [line for line in report["evidence"] if line["tool"] == "get_erc20_balance"]
    return report, {line["measure"]["asset"]: line["value"] for line in balances}


@pytest.mark.parametrize("name", WITH_DEFAULTS)
def test_a_first_profile_is_useful_and_says_what_it_missed(name, capsys):
    with public(name) as story:
        report, held = profile(name)
        assert main(["verify", "report.json", "--chain", name]) == 0, capsys.readouterr().out
    is_whole = name in WHOLE_MONTH
    expected = [*story.old, story.new, *([story.month_old] if is_whole else [])]
    is_complete = is_whole and not CHAINS[name].ens_resolver  # the stand-in has no ENS
    assert (held, report["complete"]) == (dict.fromkeys(expected, "5"), is_complete)
    holds = "It holds" if is_whole else "It holds at least"
    assert f"{holds} 1 {CHAINS[name].coin}, 5 " in report["conclusion"]
    assert is_whole or any("were not scanned" in line for line in report["unknown"])


def test_bases_own_endpoint_alone_gives_the_well_known_tokens():
    with public("base", ["https://mainnet.base.org"]) as story:
        report, held = profile("base")
    assert held == dict.fromkeys(story.old, "5")
    assert "other tokens and approvals were not sought" in report["conclusion"]
    assert len(story.fronts[0].calls("eth_call")) <= 20


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("ethereum", "leave no log"),
        ("sepolia", "native transfers that left no log"),
        ("zksync", "native transfers that left no log"),
        ("polygon", "this chain logs them in a form of its own"),
    ],
)
def test_plain_transfers_are_said_to_leave_no_log_only_where_they_leave_none(name, says, capsys):
    asked = {"address": HOLDER, "token": "any", "from_block": "0", "to_block": "latest"}
    with run_anvil("--chain-id", str(CHAINS[name].id)) as anvil:
        arguments = json.dumps(asked | {"cursor": "start"})
        main(["call", "list_recent_transfers", arguments, "--chain", name, "--rpc", anvil.url])
    (line,) = json.loads(capsys.readouterr().out)["unknown"]
    assert says in line

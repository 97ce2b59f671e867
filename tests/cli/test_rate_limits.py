"""The commands against 25 calls a second, each call of a batch counted, and no Retry-After."""

import json
import shutil
from pathlib import Path

import pytest

from blockcite.cli.main import main
from tests.support.crowd import addresses, give_tokens
from tests.support.proxy import RateLimit, proxy

(HOLDER,) = addresses(1)


@pytest.fixture(scope="module")
def tokens(anvil):
    tokens = give_tokens(anvil, [HOLDER], 200)
    for token in tokens[:40]:
        anvil.send(token, "mint(address,uint256)", HOLDER, 0)
    return tokens


@pytest.fixture
def limited(anvil, home, capsys):
    """Runs a command with nothing known of the endpoint."""

    def limited(*args, **kind):
        shutil.rmtree(home / "endpoints", ignore_errors=True)
        with proxy(anvil.url, limit := RateLimit(25, **kind)) as front:
            assert main([*args, "--rpc", front.url]) == 0
        assert limit.refused <= len(front.calls()) / 10
        return capsys.readouterr()

    return limited


def test_200_tokens_are_read_and_verified(tokens, limited):
    limited("profile", HOLDER, "--out", "report.json")
    evidence = json.loads(Path("report.json").read_text())["evidence"]
    balances = [line for line in evidence if line["tool"] == "get_erc20_balance"]
    assert {x["arguments"]["token"]: x["value"] for x in balances} == dict.fromkeys(tokens, "1")
    limited("verify", "report.json", whole_batch=True, status=429)


def test_a_sync_finishes(tokens, limited):
    words = {"code": -32011, "message": "request limit reached"}
    out, _ = limited("sync", "--address", HOLDER, "--from-block", "0", **words)
    assert "240 new transfers" in out

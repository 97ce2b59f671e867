from types import SimpleNamespace

import pytest

from blockcite.cli.main import main


@pytest.fixture(scope="module")
def world(anvil):
    """Alice was minted 2.5 of a token and sent Bob 1, a few blocks below the head."""
    alice, bob = anvil.accounts[1:3]
    token = anvil.token("Gold", "G", 6)
    anvil.send(token, "mint(address,uint256)", alice, 2_500_000)
    sent = anvil.send(token, "transfer(address,uint256)", bob, 1_000_000, sender=alice)
    anvil.rpc("anvil_mine", 2)
    return SimpleNamespace(alice=alice, bob=bob, token=token, sent=sent)


@pytest.fixture
def run(capsys):
    """The command line, in this process: its exit code, stdout and stderr."""

    def run(*args):
        try:
            code = main([*map(str, args)])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run

import json
from pathlib import Path

import pytest

from blockcite.cli.main import main
from tests.support.anvil import compiled
from tests.support.product import LOCAL, call


@pytest.fixture
def shapes(anvil):
    return anvil.deploy(compiled("reads")["Shapes"])


@pytest.fixture(scope="module")
def agreeable(anvil):
    return anvil.deploy(compiled("reads")["Agreeable"])


@pytest.fixture
def view(anvil):
    def view(address, function, *arguments):
        given = {"address": address, "function": function, "arguments": list(arguments)}
        return call("read_contract", given | {"chain_id": LOCAL, "block": "latest"}, rpc=anvil.url)

    return view


@pytest.fixture
def cli(capsys):
    """The exit code, and what was printed on stdout and stderr."""

    def cli(*args):
        return main(list(map(str, args))), *capsys.readouterr()

    return cli


@pytest.fixture
def verified(cli):
    """A command's saved report, once `verify` has rebuilt it online and from its proofs."""

    def verified(*args, where):
        code, _, errors = cli(*args, *where, "--prove", "--out", "report.json")
        assert code == 0, errors
        for how in (where, ["--offline"]):
            code, printed, _ = cli("verify", "report.json", *how)
            assert code == 0 and "\nVerified" in printed, printed[-2000:]
        return json.loads(Path("report.json").read_text(encoding="utf-8"))

    return verified

import pytest

from tests.support.product import LOCAL, call


@pytest.fixture
def read(anvil):
    """One call on anvil, as JSON."""

    def read(tool, **arguments):
        return call(tool, {"chain_id": LOCAL, **arguments}, rpc=anvil.url).to_json()

    return read


@pytest.fixture(scope="module")
def no_token(anvil):
    """A contract that reverts on every call."""
    return anvil.deploy("6460006000fd6000526005601bf3")

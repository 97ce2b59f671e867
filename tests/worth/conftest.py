import pytest

from tests.support.anvil import run_anvil
from tests.support.economy import Economy


@pytest.fixture(scope="session")
def economy():
    """Tests share it, and each acts with addresses of its own."""
    with run_anvil() as node:
        yield Economy(node)

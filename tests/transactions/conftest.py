import pytest

from tests.support.makers.base import Token
from tests.support.proxy import proxy
from tests.transactions.support import ENDPOINTS, told


@pytest.fixture(scope="module")
def usd(anvil):
    token = Token(anvil, anvil.token("Dollar", "USD", 6))
    token.mint(anvil.accounts[0], 10**15)
    return token


@pytest.fixture(params=ENDPOINTS)
def endpoint(request):
    return request.param


@pytest.fixture
def tell_on(anvil, usd):
    """Explains a receipt behind a kind of endpoint, and any faults. `chain` changes local."""

    def tell_on(endpoint, receipt, *faults, **chain):
        chain = {"tokens": {"USD": usd.address}} | chain
        with proxy(anvil.url, ENDPOINTS[endpoint], *faults) as front:
            return told(front.url, receipt, chains={"local": chain})

    return tell_on


@pytest.fixture
def tell(tell_on, endpoint):
    """The same, once for each kind of endpoint."""
    return lambda receipt, *faults, **chain: tell_on(endpoint, receipt, *faults, **chain)

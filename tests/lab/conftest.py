import pytest

from blockcite.local.demo import open_demo_chain


@pytest.fixture(scope="session")
def lab_home(tmp_path_factory):
    """Shared, so that the chain is mined once."""
    return tmp_path_factory.mktemp("lab-home")


@pytest.fixture(scope="session")
def long_chain(lab_home):
    return open_demo_chain(lab_home / "cache", with_sequel=True)

import pytest

from blockcite.local.demo import open_demo_chain


@pytest.fixture(scope="session")
def demo_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo-cache")
    open_demo_chain(folder)
    return folder


@pytest.fixture
def chain(demo_cache):
    return open_demo_chain(demo_cache)

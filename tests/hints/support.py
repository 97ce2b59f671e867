from hypothesis import strategies as st

from blockcite.evm.abi.signatures import parse_declaration
from blockcite.evm.values import Address
from tests.support.product import LOCAL, within


def address(number):
    return Address.of(number.to_bytes(20))


def abis(contracts=(), chain_id=LOCAL, **settings):
    async def work(session):
        return await session.task("test").hints.abis(session.known[chain_id], contracts)

    return within(work, **settings)


def knows(catalogs, name):
    """For each catalog, whether it decodes a call of `name()`."""
    selector = parse_declaration(f"function {name}()").selector
    return [catalog.function(selector) is not None for catalog in catalogs]


def json_values(*words):
    """Any JSON, in which these keys and texts are common."""
    texts = st.sampled_from(words) | st.text(max_size=6)
    return st.recursive(
        st.none() | st.booleans() | st.integers() | texts,
        lambda inner: st.lists(inner, max_size=4) | st.dictionaries(texts, inner, max_size=5),
        max_leaves=12,
    )

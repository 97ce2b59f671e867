"""What a caller has read comes back from its tables as it went in."""

from dataclasses import replace
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from blockcite.runtime import Fact, Untrusted
from blockcite.runtime.facts import Quantity
from blockcite.serve.mcp.packing import pack_call, pack_fact, unpack_call, unpack_fact
from blockcite.tools import READ_TOOLS
from tests.support.arguments import sample_arguments
from tests.support.product import within


def assert_survives(result):
    """By `repr`, as `==` passes over an asset's symbol and decimals, and where a call read."""
    call = unpack_call(pack_call(result))
    assert (call.tool, call.arguments, call.status) == (
        result.tool,
        result.arguments,
        result.status,
    )
    assert (call.provenance, call.gaps) == (result.provenance, list(result.gaps))
    if result.origin:
        read = result.origin.read
        assert repr(call.origin.read) == repr(
            replace(read, search=None) if hasattr(read, "search") else read
        )
    for fact in result.facts:
        assert repr(unpack_fact(pack_fact(fact), fact.id, fact.origin)) == repr(fact)


def test_every_tools_result_survives():
    async def work(session):
        task = session.task("test", speaks_for_person=True)
        return [await session.gate.call(task, t.name, sample_arguments(t)) for t in READ_TOOLS]

    results = within(work, chain="demo")
    assert len({fact.meaning.id for result in results for fact in result.facts}) > 30
    for result in results:
        assert_survives(result)


@given(st.text(st.characters()), st.fractions(), st.integers(0, 9000))
def test_any_text_and_any_exact_number_survive(text, number, zeros):
    exact = Quantity(number * Fraction(10) ** zeros, (("USD", -1),), is_rounded=True)
    fact = Fact(text, text, kind=text, text=Untrusted.of(text), exact=exact, basis=("a", 1))
    assert unpack_fact(pack_fact(fact), "f1", None) == fact


def test_a_measure_that_only_a_newer_replica_knows_is_no_fact_here():
    packed = pack_fact(Fact("{value}", "1")).replace('"measure":null', '"measure":{"id":"later"}')
    assert unpack_fact(packed, "f1", None) is None

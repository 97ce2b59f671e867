"""A tool or a measure that is written wrongly is told so, and gives no fact."""

from dataclasses import dataclass
from decimal import Decimal

import pytest

import blockcite
from blockcite.local.demo_addresses import ALICE, CHAIN_ID, DUSD
from blockcite.runtime import Fact, Output
from blockcite.tools import (
    Address,
    Asset,
    AssetAmount,
    Basis,
    ChainId,
    ChainMeasure,
    ChainTask,
    Toolset,
    chain_tool,
)

DOLLAR = Asset(CHAIN_ID, DUSD, "DUSD", 6)
TRANSFER = "Transfer(address,address,uint256)"


@dataclass(frozen=True)
class Slot(ChainMeasure):
    id = "test_slot"
    owner: Address
    kind: str = "debt"
    extra: object = None

    def wording(self, say):
        return "Slot 5 is {value}"


class Inherited(Slot):
    pass


@dataclass(frozen=True)
class Stake(AssetAmount):
    id = "test_stake"
    asset: Asset

    def wording(self, say):
        return f"The {self.asset.symbol} stake is {{value}}"


def result_of(read):
    @chain_tool(Toolset("own"))
    async def get_own(task: ChainTask, chain_id: ChainId) -> object:
        """Reads something."""
        return await read(task, await task.reader(chain_id))

    with blockcite.connect(chain="demo", tools=[get_own]) as chain:
        result = chain.call("get_own")
        report = chain.cite(result, prove=True)
        assert chain.verify(report).exit_code == (0 if result.facts else 3)
        return result, report


def giving(measure, value):
    async def read(task, reader):
        await reader.nonce(ALICE)
        return Output(None, [Fact.of(measure, value, Basis.STATE)])

    return read


@pytest.mark.parametrize(
    ("measure", "value", "said"),
    [
        (Slot(ALICE.lower()), 1, "Address.parse"),
        (Inherited(ALICE), 1, "an `id` of its own"),
        (Slot(ALICE, extra=[1]), 1, "frozen dataclass"),
        (Slot(ALICE, extra=b"\xff"), 1, "frozen dataclass"),
        (Stake(DOLLAR), 1, "an asset's symbol"),
        (Slot(ALICE), 0.5, "exact and finite"),
        (Slot(ALICE), Decimal("NaN"), "exact and finite"),
    ],
)
def test_a_fact_that_no_report_could_keep_is_refused(measure, value, said):
    result, _ = result_of(giving(measure, value))
    assert said in result.error.message


def test_a_field_may_be_called_kind_and_a_wording_may_have_a_digit():
    result, report = result_of(giving(Slot(ALICE), 7))
    assert (result.facts[0].kind, report.conclusion) == ("number", "The result is 7.")
    assert report.evidence[0].measure["kind"] == "debt"


def test_a_built_in_id_or_a_methods_name_cannot_be_taken():
    with pytest.raises(TypeError, match="has the id allowance already"):
        type("Allowance", (ChainMeasure,), {"id": "allowance"})
    with pytest.raises(TypeError, match="rename the field"):
        type("Named", (ChainMeasure,), {"__annotations__": {"name": str}})


def test_an_address_may_be_any_string_that_spells_one():
    async def read(task, reader):
        held = await reader.uint(DUSD.lower(), "balanceOf(address)", ALICE.lower())
        return held, len(await reader.logs(DUSD.lower(), TRANSFER))

    assert result_of(read)[0].data == [1250_000_000, 9]


@pytest.mark.parametrize(
    "event",
    [
        "Transfer(address, address, uint256)",
        "Transfer(address indexed from)",
        "Transfer(address,address,uint)",
        "Transfer",
        "f(address)(uint256)",
    ],
)
def test_a_signature_that_would_match_nothing_is_refused(event):
    for read in (
        lambda _, reader: reader.logs(DUSD, event),
        lambda _, reader: reader.uint(DUSD, event),
    ):
        assert "full types alone" in result_of(read)[0].error.message


def test_a_fact_is_never_given_a_block_at_which_it_was_not_read():
    async def then(task, reader):
        nonce = await (await task.reader(CHAIN_ID, 3)).nonce(ALICE)
        return Output(None, [Fact("Its nonce is {value}", str(nonce))])

    async def then_and_now(task, reader):
        await reader.nonce(ALICE)
        return await then(task, reader)

    assert result_of(then)[1].evidence[0].block == 3
    assert "several blocks" in result_of(then_and_now)[0].error.message


def test_a_chain_tool_must_be_async_and_a_crash_keeps_its_cause():
    def get_own(task: ChainTask, chain_id: ChainId) -> None:
        """Reads nothing."""

    with pytest.raises(TypeError, match="must be async"):
        chain_tool(Toolset("own"))(get_own)
    error = result_of(lambda task, reader: {}["secret"])[0].error
    assert (type(error.__cause__), "secret" in error.message) == (KeyError, False)


def test_a_mistyped_field_of_a_fact_is_refused():
    with pytest.raises(TypeError, match="no field called partail"):
        Fact.of(Slot(ALICE), 1, Basis.STATE, partail=True)

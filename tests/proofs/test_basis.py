"""A tool cannot claim a firmer basis than what it read."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest

import blockcite
from blockcite.local.demo_addresses import ALICE, DUSD
from blockcite.runtime import Fact, Output
from blockcite.runtime.provenance import Included
from blockcite.tools import Basis, ChainId, ChainMeasure, ChainTask, Toolset, chain_tool


@dataclass(frozen=True)
class Tally(ChainMeasure):
    id = "test_tally"

    def wording(self, say):
        return "The tally is {value}"


def free_text(count):
    return Fact("The tally is {value}", str(count))


def typed(basis, **fields):
    return lambda count: Fact.of(Tally(), count, basis, **fields)


CLAIMS = {
    "no basis": free_text,
    "an old-style basis": lambda count: Fact("It is {value}", str(count), basis=("block", 16)),
    "state": typed(Basis.STATE),
    "derived": typed(Basis.DERIVED),
    "included": typed(Basis.INCLUDED),
    "a block's header": typed(Basis.INCLUDED, included=Included(blocks=(16,))),
    "scanned": typed(Basis.SCANNED),
}


async def count_logs(reader):
    return len(await reader.logs(DUSD, "Transfer(address,address,uint256)"))


async def count_logs_once(reader):
    return await reader.once(("tally",), lambda: count_logs(reader))


def tally_tool(read, fact):
    @chain_tool(Toolset("tallies"))
    async def get_tally(task: ChainTask, chain_id: ChainId) -> Output[int]:
        """Counts something."""
        count = await read(await task.reader(chain_id))
        return Output(count, [fact(count)])

    return get_tally


@pytest.mark.parametrize("read", [count_logs, count_logs_once])
@pytest.mark.parametrize("fact", CLAIMS.values(), ids=CLAIMS)
def test_a_count_of_logs_is_never_proven_and_a_cut_one_fails(read, fact):
    with blockcite.connect(chain="demo", tools=[tally_tool(read, fact)]) as chain:
        chain.call("get_tally")  # so that the cited call finds its reads made already
        result = chain.call("get_tally")
        report = chain.cite(result, prove=True)
        assert (result.facts[0].basis, report.evidence[0].proof) == ("scanned", "unproven")
        assert chain.verify(report).ok
        assert chain.verify(report, offline=True, strict=True).exit_code == 3

        forged = json.loads(report.to_json())
        (line,), (proofs,) = forged["evidence"], forged["proofs"]["chains"]
        assert len(proofs["logs"]) == result.data > 1
        del proofs["logs"][1:]
        for holder, key in (
            (line, "value"),
            (line, "shown"),
            (line, "claim"),
            (forged, "conclusion"),
            (forged["findings"][0], "text"),
        ):
            holder[key] = holder[key].replace(str(result.data), "1")
        line["proof"], line["unproven_because"] = "proven", None
        Path("forged.json").write_text(json.dumps(forged), encoding="utf-8")
        assert chain.verify("forged.json").exit_code == 1
        assert chain.verify("forged.json", offline=True).exit_code == 3
        assert chain.verify("forged.json", offline=True, strict=True).exit_code == 3


@pytest.mark.parametrize("fact", [free_text, typed(Basis.STATE)], ids=["no basis", "state"])
def test_a_read_of_state_is_proven(fact):
    own = tally_tool(lambda reader: reader.nonce(ALICE), fact)
    with blockcite.connect(chain="demo", tools=[own]) as chain:
        report = chain.cite(chain.call("get_tally"), prove=True)
        assert report.evidence[0].proof == "proven"
        assert chain.verify(report, offline=True, strict=True).ok


@pytest.mark.parametrize("fact", [free_text, typed(Basis.STATE)], ids=["no basis", "state"])
def test_a_value_that_was_not_read_is_not_proven(fact):
    async def made_up(reader):
        return 9

    with blockcite.connect(chain="demo", tools=[tally_tool(made_up, fact)]) as chain:
        report = chain.cite(chain.call("get_tally"), prove=True)
        assert report.evidence[0].proof == "unproven"
        assert not chain.verify(report, offline=True, strict=True).ok


def test_a_typed_fact_has_no_default_basis():
    with pytest.raises(TypeError):
        Fact.of(Tally(), 1)

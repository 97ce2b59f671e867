"""Published figures rest on the lab's chain, so it has nothing that came after them."""

from asyncio import run

import pytest

from blockcite.evm.source import ReadError
from blockcite.lab.questions import CAST
from blockcite.lab.stage import Stage
from blockcite.local.demo_addresses import SWAP_TX


def test_its_blocks_never_change(long_chain):
    head = run(long_chain.block(None))
    assert head.number == 30
    assert head.hash == "0x00429f8d299d9bdd6d4b6fc25b8c750c0f040bbd80d58a6cbc6cd819bd85a336"


def test_it_serves_no_traces(long_chain):
    stage = Stage(long_chain.records, 16, None, None)
    with pytest.raises(ReadError, match="no traces"):
        run(stage.trace(run(stage.transaction(SWAP_TX))))


def test_a_question_cannot_name_the_thefts_cast():
    assert "ALICE" in CAST
    assert "CAROL" not in CAST

"""Real indexers' and a real node's lists, as leads."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.chains import IndexerSettings
from blockcite.evm.rpc.leads import traced_leads
from blockcite.evm.rpc.transport import Limits
from blockcite.evm.services.account_lists import coin_leads_of, lead_in, token_leads_of
from blockcite.evm.services.indexer import Indexer
from blockcite.evm.source import ReadError
from blockcite.evm.values import ZERO_ADDRESS
from tests.support.indexers import account_indexer
from tests.support.recorded import REAL, needs_recorded
from tests.support.services import service

LISTS = sorted(
    path for action in ("txlist", "tokentx") for path in REAL.glob(f"explorers/*/{action}-*.json")
)
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | st.sampled_from(["0x1", "0x" + "a" * 64]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                [
                    "blockNumber",
                    "hash",
                    "transactionHash",
                    "action",
                    "traceAddress",
                    "receipts",
                    "value",
                ]
            ),
            inner,
        )
    ),
    max_leaves=12,
)


def asked(url, leads_of=coin_leads_of):
    async def main():
        indexer = Indexer(IndexerSettings(url=url), 1, Limits())
        try:
            return await leads_of(indexer, ZERO_ADDRESS, 0, 10**10)
        finally:
            await indexer.close()

    return asyncio.run(main())


@needs_recorded
@pytest.mark.parametrize("path", LISTS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_real_list_gives_its_blocks_and_hashes_or_a_refusal(path):
    reply = json.loads(path.read_bytes())["reply"]
    with service(lambda request: reply) as server:
        if reply["status"] == "1" or reply["message"].startswith("No "):
            rows = reply["result"]
            assert asked(server.url, token_leads_of) == [
                (int(x["blockNumber"]), x["hash"]) for x in rows
            ]
        else:
            with pytest.raises(ReadError, match="the indexer"):
                asked(server.url, token_leads_of)


def test_a_list_longer_than_page_numbers_reach_is_read_whole():
    rows = [{"blockNumber": str(n // 3), "hash": f"0x{n:064x}"} for n in range(12_000)]
    with account_indexer(ZERO_ADDRESS, {"txlist": rows, "txlistinternal": []}) as server:
        assert {lead.tx_hash for lead in asked(server.url)} == {row["hash"] for row in rows}


class Replying:
    def __init__(self, method, reply):
        self.method, self.reply = method, reply

    async def request(self, *params):
        return self.reply


def leads_from(method, reply, last=10**9):
    return asyncio.run(traced_leads([Replying(method, reply)], ZERO_ADDRESS, 1, last))


@needs_recorded
@pytest.mark.parametrize(
    ("name", "blocks"),
    [("trace_filter/test_08", {7_200_000}), ("ots_searchTransactionsAfter/test_14", {0x13ECE6})],
)
def test_erigons_real_replies(name, blocks):
    (recorded,) = json.loads((REAL / f"erigon/{name}.json").read_bytes())
    leads = leads_from(recorded["request"]["method"], recorded["response"]["result"])
    assert {lead.block for lead in leads} >= blocks
    assert all(lead.tx_hash for lead in leads)


@given(ANY_JSON, st.sampled_from(["trace_filter", "ots_searchTransactionsAfter", "trace_block"]))
def test_any_reply_gives_leads_in_the_range_or_none(reply, method):
    assert all(lead.block == 1 for lead in leads_from(method, reply, last=1) or ())
    assert all(lead.block >= 0 for lead in filter(None, [lead_in(reply)]))

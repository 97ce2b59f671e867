import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.evm.rpc.faults import (
    Kind,
    classify,
    parse_retry_after,
    stated_limit,
    suggested_span,
)

# Under each kind and method: `code[/HTTP status] message`. "~" marks a rewording of our own.
TABLE = """
RANGE eth_getLogs
-32602 exceed maximum block range 1000
-32602 query exceeds max block range 100000
-32602 query block range exceeds server limit, narrow your filter: 1000
-32600/400 You can make eth_getLogs requests with up to a 500 block range. Based on your parameters
-32600/400 Under the Free tier plan, you can make eth_getLogs requests with up to a 10 block range.
-32602 range 1000000 exceeds limit of 10000
-32614/413 eth_getLogs is limited to a 10,000 range
-32615/413 eth_getLogs is limited to a 5 range
-32000 exceed maximum block range: 50000
35/400 ranges over 10000 blocks are not supported on freetier
35/400 ranges over 10000 blocks are not supported on free plan
-32600 block range is too wide
-32047 Invalid eth_getLogs request. 'fromBlock'-'toBlock' range too large. Max range: 800
0 block range too large
0 Block range is too large
0 block range greater than 2000 max
0 requested too many blocks from 0 to 9000, maximum is set to 2048
0 Block range limit exceeded.
0 please limit the query to at most 1000 blocks
0 eth_getLogs range is too large, max is 1k blocks
0/500 ~The span between fromBlock and toBlock may cover 50 blocks
0/403 ~Your plan allows a block range of 100

TOO_BIG eth_getLogs
-32602 query exceeds max results 20000, retry with the range 100-199
0 Response is too big
-32005 Too many logs requested. Max logs per response is 20000.
-32602 query returns too many logs, narrow your filter: 20000
0 Log response size exceeded.
-32005 query returned more than 10000 results. Try with this block range [0x1, 0xa]
-32020/500 backend response too large
-32000 logs matched by query exceeds limit of 10000
-32003 response too large
0/413 ~Payload Too Large

ADDRESS_REQUIRED eth_getLogs
-32701 Please specify an address in your request or, to remove restrictions, order a dedicated node
0 ~an address filter is required

ADDRESSES eth_getLogs
-32602 Request blocked. Details: blocked parameter: params.0.address.#
0 please specify less number of address in the getLogs query

UNKNOWN eth_getLogs
-32005 limit exceeded
-32000 exceed max addresses or topics per search position
-32602 can't specify fromBlock/toBlock with blockHash

RATE eth_getLogs eth_call
429/429 Your app has exceeded its compute units per second capacity.
429 Your app has exceeded its compute units per second capacity.
-32005/429 project ID request rate exceeded
-32007 no words that help
-32009 no words that help
-32012 credits limited to 6000/sec
-32016/429 over rate limit
-32012/429 backend is over capacity
-32024/429 too many requests
-32011 request limit reached
-32007 15/second request limit reached - reduce calls per second or upgrade your account
0 requests limited to 40
0 node is under too much load
0 ~RATE_LIMIT_EXCEEDED
0 ~request limit exceeded
0 ~You have exceeded your request limit
0 ~at most 100 calls per minute
0 ~exceeded the RPS limit
0 ~throughput limit exceeded
0 ~too many concurrent requests
0 ~requests are too frequent
0/429 ~Easy there
0/429 ~Rate limit reached: every call in a batch counts
0/429 ~Quota of 25 requests per second exceeded
0/429 ~Too many requests for archive data

QUOTA eth_getLogs eth_call
0/402 no words that help
429/429 Monthly capacity limit exceeded
0 You have reached the free tier limit
0 You've reached the usage limit for your current plan
0 ~request limit reached: 100000 per day
0/429 ~daily request count exceeded, request rate limited

KEY eth_getLogs eth_call
-32000 Unauthorized: You must authenticate your request with an API key.
-32052/403 no words that help
0/403 error code: 1010
0/401 ~invalid project id
0/401 ~API key not found for this resource

METHOD eth_getLogs eth_call
-32001/403 rpc method is not whitelisted
-32601 ~the method eth_getLogs does not exist/is not available

BUSY eth_getLogs eth_call
-32011/503 no backend is currently healthy to serve traffic
30 Request timeout on the free tier, please upgrade your tier to the paid one
-32046 Cannot fulfill request
-32002 request timed out
-32000 execution aborted (timeout = 5s)
0/502 ~Bad Gateway

PRUNED eth_getLogs eth_call
-32000 missing trie node 5f3c (path ) state 0x5f3c is not available
-32000 historical state 5f3c is not available
4444 pruned history unavailable
4444 pruned history unavailable: requested 1, earliest available 15537394
-32000 transaction indexing is in progress
-32603 state at block #5 is pruned
-32000 seek with txNum=1 but data before txNum=9 is not available
-32000 old data not available due to pruning
-32001 Receipt not available for 'From' block '5'.
-32602/403 Archive requests require a personal token
0 Unknown state
0 No state available
0 no historical rpc
0 requested data is not available
-32602 distance to target block exceeds maximum proof window
0 requested block is too old, block must be within 1000 blocks of the head block number

BEHIND eth_getLogs eth_call
-32000 header not found
-32000 header for hash not found
-32000 hash is not currently canonical
-32000 finalized block not found
-32000 safe block not found
-32602 block range extends beyond current head block
-32602 block range extends beyond current head block: requested 9, head 8
-32602 invalid block range params
-32000 unknown block
-32001 block not found: 0x9
-32001 19000000 could not be found
3 Unknown block
0 invalid block range
0 could not find block
0 cannot query unfinalized
0 after last accepted block
0 greater than latest

REVERT eth_createAccessList
3 execution reverted

REVERT eth_call
3 execution reverted
-32000 execution reverted
-32000 out of gas
-32000 invalid jump destination
-32015 VM execution error.
-32003 EVM error: InvalidJump

BATCH eth_getLogs eth_call
-32600 batch too large
-32000 batch limit 100 exceeded: 142 requests given
31 Batch of more than 3 requests are not allowed on free tier
-32014/413 too many RPC calls in batch request
-32014 maximum 10 calls in 1 batch
-32600 empty batch
0/400 ~too many requests in one batch
0 ~batch request limit exceeded

UNKNOWN eth_call eth_getProof
-32602 invalid argument 1: hex string without 0x prefix
-32602 hex number > 64 bits
-32000 root hash mismatch
-32602 too many storage keys requested (max 1024, got 2000)
"""


def rows():
    for section in TABLE.strip().split("\n\n"):
        heading, *lines = section.splitlines()
        kind, *methods = heading.split()
        for line in lines:
            numbers, message = line.split(" ", 1)
            code, _, status = numbers.partition("/")
            yield Kind[kind], methods, int(code), int(status or 200), message.lstrip("~")


def test_every_known_message_and_rewording_has_its_kind():
    wrong = [
        (message, found)
        for kind, methods, code, status, message in rows()
        for method in methods
        if (found := classify(method, {"code": code, "message": message}, status).kind) != kind
    ]
    assert wrong == []


def test_a_revert_that_imitates_any_of_them_is_a_revert():
    for *_, message in rows():
        for error in (
            {"code": 3, "message": f"execution reverted: {message}", "data": "0x08c379a0"},
            {"code": -32000, "message": f"execution reverted: {message}"},
            {"code": -32015, "message": "VM execution error.", "data": message},
            {"code": 3, "message": message, "data": {"data": "0x08c379a0"}},
        ):
            assert classify("eth_call", error).kind is Kind.REVERT, error


def test_revert_data_is_found_where_each_client_puts_it():
    for data in ("0xdead", "Reverted 0xdead", {"data": "0xdead"}):
        assert classify("eth_call", {"code": -32015, "data": data}).data == b"\xde\xad"


@pytest.mark.parametrize(
    ("words", "span"),
    [
        ("this block range should work: [0x1be4213, 0x1be4406]", 500),
        ("query exceeds max results 20000, retry with the range 100-199", 100),
        ("eth_getLogs is limited to a 10,000 range", 10_000),
        ("range 1000000 exceeds limit of 10000", 10_000),
        ("max is 1k blocks", 1000),
        ("maximum 10 calls in 1 batch", 10),
        ("block range is too wide", None),
    ],
)
def test_a_suggested_or_stated_limit_is_read(words, span):
    assert (suggested_span(words) or stated_limit(words, 1_000_000)) == span


def test_retry_after_in_its_three_spellings():
    assert list(map(parse_retry_after, ["7", "0.5", "", "soon"])) == [7, 0.5, None, None]
    assert 3000 < parse_retry_after(formatdate(time.time() + 3600, usegmt=True)) <= 3600


_KEYS = st.sampled_from(["code", "message", "data"])
_JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda j: st.lists(j) | st.dictionaries(_KEYS, j),
    max_leaves=6,
)


@given(_JSON, st.integers(100, 599), st.text())
def test_anything_in_place_of_an_error_is_classified(error, status, header):
    fault = classify("eth_call", error, status, header)
    assert fault.as_error("primary", ()).status == "unavailable"

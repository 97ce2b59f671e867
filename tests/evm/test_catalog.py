"""The built-in table of signatures, held to the makers' ABIs and to real transactions."""

import gzip
import json
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from blockcite.evm.abi import catalog
from blockcite.evm.abi.catalog import Catalog, built_in, known_signatures
from blockcite.evm.abi.codec import encode
from blockcite.evm.abi.signatures import parse_declaration
from blockcite.evm.values import Log
from blockcite.local.demo_addresses import ALICE, BOB, SWAP_TX
from tests.support.anvil import NODE_MODULES

SETS = Path(__file__).parents[3] / "shared/recorded/real/sets"
recorded = pytest.mark.skipif(not SETS.is_dir(), reason="needs ../shared/recorded")
KNOWN = list(known_signatures())
TRANSFER = parse_declaration("event Transfer(address, address, uint256)").topic
FIVE = (5).to_bytes(32)

OPENZEPPELIN = "@openzeppelin/contracts/build/contracts/{}.json"
SAFE = "@safe-global/safe-smart-account/build/artifacts/contracts/{0}{1}.sol/{1}.json"
AAVE = "@aave-dao/aave-address-book/dist/abis/{}.mjs"
MAKERS = [
    *map(OPENZEPPELIN.format, ("ERC20Permit", "ERC721", "ERC1155", "ERC4626", "ERC6909")),
    *map(OPENZEPPELIN.format, ("IERC777", "IERC3009", "IERC4906", "IERC1967", "Ownable2Step")),
    *map(OPENZEPPELIN.format, ("AccessControl", "Pausable", "IGovernor", "TimelockController")),
    SAFE.format("", "SafeL2"),
    SAFE.format("proxies/", "SafeProxyFactory"),
    "@uniswap/v2-core/build/UniswapV2Pair.json",
    "@uniswap/v2-core/build/UniswapV2Factory.json",
    "@uniswap/v3-core/artifacts/contracts/UniswapV3Pool.sol/UniswapV3Pool.json",
    "@uniswap/v3-core/artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory.json",
    "@uniswap/v4-core/out/PoolManager.sol/PoolManager.json",
    AAVE.format("IPool"),
    "viem/_esm/account-abstraction/constants/abis.js",
]


def log_of(topics, data):
    return Log(1, 0, SWAP_TX, ALICE, tuple(topics), data)


def layout(signature):
    return tuple(each.indexed for each in signature.inputs)


def repeated(items):
    return [item for item, count in Counter(items).items() if count > 1]


def are_named(parameters):
    names = [each.name for each in parameters]
    is_plain = all(name and not name.startswith("_") for name in names) and not repeated(names)
    return is_plain and all(are_named(each.components) for each in parameters)


def example(parameter):
    if parameter.arrays:
        return [example(parameter.item)] * int(parameter.arrays[-1][1:-1] or 1)
    if parameter.components:
        return tuple(map(example, parameter.components))
    if parameter.base.startswith("bytes"):
        return b"\1"
    return {"address": BOB, "bool": True, "string": "a"}.get(parameter.base, 1)


def encoded(parameters):
    return encode(parameters, list(map(example, parameters)))


def abi_in(name):
    path = NODE_MODULES / name
    if path.suffix == ".json":
        return json.loads(path.read_text())["abi"]
    script = (
        "import(process.argv[1]).then(m => console.log(JSON.stringify(Object.values(m).flat())))"
    )
    return json.loads(subprocess.check_output(["node", "-e", script, path.as_uri()]))


def declared(parameters):
    words = (
        each["type"].replace("tuple", declared(each.get("components", [])))
        + " indexed" * each.get("indexed", False)
        for each in parameters
    )
    return f"({','.join(words)})"


def test_every_line_is_written_as_it_prints():
    """The table finds a line's hash from its spacing, without parsing it."""
    assert list(catalog._known_lines()) == [f"{each.kind} {each}" for each in KNOWN]


def test_every_parameter_has_its_own_name_and_nothing_returns():
    assert [str(each) for each in KNOWN if each.outputs or not are_named(each.inputs)] == []


def test_no_two_functions_or_errors_share_a_selector():
    assert repeated(each.selector.hex() for each in KNOWN if each.kind != "event") == []


def test_an_event_has_one_layout_for_each_number_of_topics():
    """A second could fit the same log, with its values in other places."""
    events = [each for each in KNOWN if each.kind == "event"]
    assert repeated((each.canonical, sum(layout(each))) for each in events) == []


def test_every_line_is_found_by_data_that_fits_it():
    table = built_in()
    for each in KNOWN:
        if each.kind == "event":
            heads = [encoded([head])[:32] for head in each.inputs if head.indexed]
            body = encoded([part for part in each.inputs if not part.indexed])
            found = table.event(log_of([each.topic, *heads], body))
        else:
            found = getattr(table, each.kind)(each.selector + encoded(each.inputs))
        assert found and (found.signature, found.is_ours) == (each, True), str(each)


@pytest.mark.parametrize("name", MAKERS, ids=lambda name: Path(name).stem)
def test_it_has_a_makers_events_with_the_makers_layout(name):
    ours = {(each.topic, layout(each)) for each in KNOWN if each.kind == "event"}
    events = [
        parse_declaration(f"event {entry['name']}{declared(entry['inputs'])}")
        for entry in abi_in(name)
        if entry["type"] == "event"
    ]
    assert events
    assert [str(each) for each in events if (each.topic, layout(each)) not in ours] == []


def test_the_number_of_topics_chooses_the_layout():
    token = built_in().event(log_of([TRANSFER, ALICE.word, BOB.word], FIVE))
    assert token.named == {"from": ALICE, "to": BOB, "value": 5}
    nft = built_in().event(log_of([TRANSFER, ALICE.word, BOB.word, FIVE], b""))
    assert nft.named == {"from": ALICE, "to": BOB, "tokenId": 5}


@pytest.mark.parametrize("name", ["ExecutionSuccess", "ExecutionFailure"])
def test_old_and_new_safes_read_alike(name):
    topic, tx_hash = parse_declaration(f"event {name}(bytes32, uint256)").topic, b"\7" * 32
    for log in log_of([topic], tx_hash + FIVE), log_of([topic, tx_hash], FIVE):
        assert built_in().event(log).named == {"txHash": tx_hash, "payment": 5}


UNFIT_LOGS = {
    "short": ([TRANSFER, ALICE.word, BOB.word], FIVE[1:]),
    "long": ([TRANSFER, ALICE.word, BOB.word], FIVE * 2),
    "dirty address": ([TRANSFER, b"\1" + ALICE.word[1:], BOB.word], FIVE),
    "too few topics": ([TRANSFER, ALICE.word], BOB.word + FIVE),
    "too many topics": ([TRANSFER, ALICE.word, BOB.word, FIVE], FIVE),
    "no topics": ([], FIVE),
    "only the selector": ([TRANSFER[:4] + bytes(28), ALICE.word, BOB.word], FIVE),
}


@pytest.mark.parametrize("fault", UNFIT_LOGS)
def test_a_log_that_does_not_fit_is_refused(fault):
    assert built_in().event(log_of(*UNFIT_LOGS[fault])) is None


def test_a_call_that_does_not_fit_is_refused():
    selector, table = bytes.fromhex("a9059cbb"), built_in()
    assert table.function(selector + BOB.word + FIVE).named == {"to": BOB, "value": 5}
    for data in b"", selector[:3], selector, selector + BOB.word + FIVE[1:]:
        assert table.function(data) is None
    assert table.function(selector + b"\1" + BOB.word[1:] + FIVE) is None
    assert table.error(selector + BOB.word + FIVE) is None


def test_a_call_may_end_in_a_tag_as_wallets_add_them():
    found = built_in().function(bytes.fromhex("a9059cbb") + BOB.word + FIVE + b"tag")
    assert found.values == (BOB, 5)


def test_someone_elses_signatures_are_tried_in_order_and_are_not_ours():
    first = parse_declaration("event Transfer(address indexed a, address indexed b, uint256 c)")
    second = replace(first, inputs=tuple(replace(p, name=p.name * 2) for p in first.inputs))
    unfit = parse_declaration("event Transfer(address a, address b, uint256 c)")
    found = Catalog([unfit, first, second]).event(log_of([TRANSFER, ALICE.word, BOB.word], FIVE))
    assert (found.signature, found.is_ours) == (first, False)


@recorded
@pytest.mark.parametrize(
    "name",
    [
        *(f"rotki-{chain}" for chain in ("ethereum", "op", "base", "arbitrum", "polygon")),
        *("pevm-17034869", "pevm-19929064", "colibri-22432102"),
    ],
)
def test_under_a_quarter_of_real_logs_stay_undecoded(name):
    receipts = json.loads(gzip.decompress((SETS / f"{name}.json.gz").read_bytes()))["receipts"]
    logs = [
        log_of(
            [bytes.fromhex(topic[2:]) for topic in log["topics"]], bytes.fromhex(log["data"][2:])
        )
        for receipt in receipts
        for log in receipt["logs"]
    ]
    undecoded = sum(built_in().event(log) is None for log in logs)
    assert undecoded < len(logs) / 4

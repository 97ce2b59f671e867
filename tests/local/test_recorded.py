"""LocalChain against a real node's replies on the JSON-RPC conformance chain."""

import json
from asyncio import run
from pathlib import Path

import pytest
import rlp
from eth.chains.base import Chain
from eth.consensus import NoProofConsensus
from eth.db.atomic import AtomicDB
from eth.vm import forks
from rlp.codec import length_prefix

from blockcite.evm.source import ReadError
from blockcite.evm.values import ZERO_ADDRESS, Address, Log, LogFilter, Reverted
from blockcite.local.chain import LocalChain

RECORDED = Path(__file__).parents[3] / "shared/recorded/execution-apis"
pytestmark = pytest.mark.skipif(
    not RECORDED.is_dir(), reason="needs the recorded replies in ../shared/recorded/execution-apis"
)

FORKS = {
    0: forks.HomesteadVM.configure(support_dao_fork=False),
    3: forks.TangerineWhistleVM.configure(support_dao_fork=False),
    6: forks.SpuriousDragonVM,
    9: forks.ByzantiumVM,
    12: forks.ConstantinopleVM,
    15: forks.PetersburgVM,
    18: forks.IstanbulVM,
    21: forks.MuirGlacierVM,
    24: forks.BerlinVM,
    27: forks.LondonVM,
    30: forks.ArrowGlacierVM,
    33: forks.GrayGlacierVM,
    36: forks.ParisVM,
    39: forks.ShanghaiVM,
    42: forks.CancunVM,
    45: forks.PragueVM,
}


def raw(text):
    return bytes.fromhex(text.removeprefix("0x"))


@pytest.fixture(scope="module")
def recorded():
    genesis = json.loads((RECORDED / "genesis.json").read_text())
    chain_id = genesis["config"]["chainId"]
    rules = [(start, vm.configure(consensus_class=NoProofConsensus)) for start, vm in FORKS.items()]
    db = AtomicDB()
    chain = Chain.configure("Recorded", vm_configuration=rules, chain_id=chain_id).from_genesis(
        db,
        {
            "difficulty": int(genesis["difficulty"], 16),
            "gas_limit": int(genesis["gasLimit"], 16),
            "timestamp": 0,
            "extra_data": raw(genesis["extraData"]),
            "nonce": bytes(8),
        },
        {
            raw(address): {
                "balance": int(account["balance"], 16),
                "nonce": int(account.get("nonce", "0x0"), 16),
                "code": raw(account.get("code", "")),
                "storage": {int(k, 16): int(v, 16) for k, v in account.get("storage", {}).items()},
            }
            for address, account in genesis["alloc"].items()
        },
    )
    # The file is blocks end to end; a list prefix makes it one RLP value.
    blocks = (RECORDED / "chain.rlp").read_bytes()
    for number, block in enumerate(rlp.decode(length_prefix(len(blocks), 0xC0) + blocks), 1):
        block_class = chain.get_vm_class_for_block_number(number).get_block_class()
        chain.import_block(block_class.deserialize(block), perform_validation=False)
    return LocalChain(db.wrapped_db.kv_store, chain_id)


def cases(*methods):
    """Each recorded exchange that a `Source` can be asked: well formed, from the zero address."""
    for path in sorted(path for method in methods for path in (RECORDED / method).glob("*.io")):
        lines = path.read_text().splitlines()
        request, reply = (json.loads(line[3:]) for line in lines if line[:2] in (">>", "<<"))
        params = request["params"]
        sender = params[0]["from"] if request["method"] == "eth_call" else ZERO_ADDRESS
        if reply.get("error", {}).get("code") != -32602 and sender == ZERO_ADDRESS:
            yield pytest.param(params, reply, id=path.stem)


def block_of(chain, tag="latest"):
    head = run(chain.block(None))
    if tag == "latest":
        return head
    return next(b for n in range(head.number + 1) if (b := run(chain.block(n))).hash == tag)


@pytest.mark.parametrize(("params", "reply"), list(cases("eth_getBalance")))
def test_balance(recorded, params, reply):
    at = block_of(recorded, *params[1:])
    assert run(recorded.balance(Address.parse(params[0]), at)) == int(reply["result"], 16)


@pytest.mark.parametrize(("params", "reply"), list(cases("eth_getCode")))
def test_code(recorded, params, reply):
    at = block_of(recorded, *params[1:])
    assert run(recorded.code(Address.parse(params[0]), at)) == raw(reply["result"])


@pytest.mark.parametrize(("params", "reply"), list(cases("eth_getStorageAt")))
def test_storage(recorded, params, reply):
    at = block_of(recorded, *params[2:])
    value = run(recorded.storage(Address.parse(params[0]), int(params[1], 16), at))
    assert value == int(reply["result"], 16)


@pytest.mark.parametrize(("params", "reply"), list(cases("eth_call")))
def test_call(recorded, params, reply):
    call, tag = params
    expected = raw(reply["result"]) if "result" in reply else Reverted(raw(reply["error"]["data"]))
    at = block_of(recorded, tag)
    assert run(recorded.call(Address.parse(call["to"]), raw(call.get("input", "")), at)) == expected


@pytest.mark.parametrize(("params", "reply"), list(cases("eth_getLogs")))
def test_logs(recorded, params, reply):
    (query,) = params
    if "blockHash" in query:
        first = last = block_of(recorded, query["blockHash"]).number
    else:
        first, last = int(query["fromBlock"], 16), int(query["toBlock"], 16)
    wanted = LogFilter(
        tuple(map(Address.parse, query.get("address", ()))),
        tuple(tuple(map(raw, choices or ())) for choices in query.get("topics", ())),
    )

    async def collect(at):
        return [
            log async for chunk in recorded.scan([wanted], first, last, at) for log in chunk.logs
        ]

    assert run(collect(block_of(recorded))) == [
        Log(
            int(log["blockNumber"], 16),
            int(log["logIndex"], 16),
            log["transactionHash"],
            Address.parse(log["address"]),
            tuple(map(raw, log["topics"])),
            raw(log["data"]),
        )
        for log in reversed(reply["result"])
    ]


def test_only_blocks_of_pragues_rules_are_traced(recorded):
    def transactions(number):
        hashes = recorded._chain.get_block_transaction_hashes(recorded._header(number))
        return [run(recorded.transaction("0x" + each.hex())) for each in hashes]

    for number in range(45, block_of(recorded).number + 1):
        for tx in transactions(number):
            assert run(recorded.trace(tx))[0][:2] == (0, tx.sender)
    with pytest.raises(ReadError, match="as it was mined"):
        run(recorded.trace(transactions(44)[0]))

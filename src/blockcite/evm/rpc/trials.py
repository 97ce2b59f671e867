"""Trying a call with `eth_call` and state overrides, which not every endpoint takes."""

from collections import defaultdict
from typing import Any

from blockcite.evm.rpc import wire
from blockcite.evm.rpc.faults import Fault, Kind
from blockcite.evm.rpc.node import Node
from blockcite.evm.source import CALL_GAS
from blockcite.evm.trials import TRIAL_GAS, Trial, probe_code
from blockcite.evm.values import Block, Reverted

_REFUSALS = (Kind.METHOD, Kind.UNKNOWN, Kind.KEY, Kind.QUOTA, Kind.TOO_BIG)


async def simulate(node: Node, trial: Trial, at: Block, gas: int = TRIAL_GAS) -> bytes | Reverted:
    call = {"from": trial.sender, "to": trial.to, "data": "0x" + trial.data.hex()}
    overrides = [_overrides(trial)] if trial.probes or trial.storage else []
    try:
        reply = await node.state("eth_call", call | {"gas": hex(gas)}, at=at, then=overrides)
    except Fault as fault:
        if fault.kind is Kind.REVERT:
            return Reverted(fault.data)
        if fault.kind in _REFUSALS and "gas" in fault.words.lower() and gas > CALL_GAS:
            return await simulate(node, trial, at, CALL_GAS)
        if fault.kind in _REFUSALS:
            raise Fault(Kind.METHOD, fault.words, what="refuses to simulate a call") from None
        raise
    if trial.to in trial.probes and not wire.data(reply):  # a probe always answers
        raise Fault(Kind.METHOD, what="ignores state overrides")
    return wire.data(reply)


def _overrides(trial: Trial) -> dict[str, dict[str, Any]]:
    accounts: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for address in trial.probes:
        accounts[address]["code"] = "0x" + probe_code().hex()
    for address, slot, value in trial.storage:
        accounts[address].setdefault("stateDiff", {})[f"{slot:#066x}"] = f"{value:#066x}"
    return accounts

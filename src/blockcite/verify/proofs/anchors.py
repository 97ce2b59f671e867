"""The block hashes that proofs rest on. A forger can make a whole chain, but not its hashes."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

from blockcite.evm.task import ChainTask
from blockcite.evm.values import Block, keccak
from blockcite.language import Phrase
from blockcite.report.schema import Report
from blockcite.report.schema.proofs import from_hex, to_hex
from blockcite.report.schema.verdict import Finding, Outcome
from blockcite.runtime import ToolError
from blockcite.verify.proofs.witness import Witness


@dataclass(frozen=True)
class Anchors:
    """What the person trusts, apart from the report."""

    hashes: Collection[str] = ()
    online: bool = False
    in_other_parts: Collection[str] = ()
    """Those of `hashes` that are of blocks elsewhere in a long profile, and so are not stray."""

    @classmethod
    def of(cls, hashes: Collection[str], online: bool, whole: Report) -> Self | None:
        stored = whole.proofs.preimages if whole.proofs and whole.parts else {}
        held = [each for each in hashes if to_hex(keccak(from_hex(stored.get(each, "")))) == each]
        return cls(hashes, online, held) if hashes or online else None


@dataclass
class Checked:
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unvouched: set[tuple[int, int]] = field(default_factory=set)
    """The (chain, block) pairs that a check was asked for, and did not confirm."""


async def check_anchors(
    witnesses: Mapping[int, Witness],
    needed: set[tuple[int, int]],
    task: ChainTask,
    anchors: Anchors | None,
) -> Checked:
    checked = Checked()
    held = {block.hash for witness in witnesses.values() for block in witness.headers.values()}
    has_stray = bool(anchors and set(anchors.hashes).difference(held, anchors.in_other_parts))
    for chain_id, witness in witnesses.items():
        numbers = {number for chain, number in needed if chain == chain_id}
        roots = _roots(witness.headers, numbers & witness.headers.keys())
        if not anchors:
            name = witness.chain.name
            checked.notes += [
                Phrase(
                    "It rests on block {block} of {chain}, {hash}",
                    block=b.number,
                    chain=name,
                    hash=b.hash,
                )
                for b in roots
            ]
            continue
        top = max(numbers)
        checks = (_check(witness, b, b.number == top, has_stray, task, anchors) for b in roots)
        for beneath, finding in zip(roots.values(), await asyncio.gather(*checks), strict=True):
            checked.findings.append(finding)
            if finding.outcome is not Outcome.HOLDS:
                checked.unvouched |= {(chain_id, number) for number in beneath}
    if checked.notes:
        checked.notes.append("These hashes were NOT checked. Give --trust-hash HASH or --rpc URL.")
    return checked


def _roots(headers: Mapping[int, Block], numbers: set[int]) -> dict[Block, list[int]]:
    """The needed blocks that no later one vouches for, each with those that it vouches for."""
    roots: dict[Block, list[int]] = {}
    reached: set[int] = set()
    for number in sorted(numbers, reverse=True):
        if number not in reached:
            line = roots[headers[number]] = [number]
            while (parent := headers.get(line[-1] - 1)) and _is_parent(parent, headers[line[-1]]):
                line.append(parent.number)
            reached.update(line)
    return roots


def _is_parent(parent: Block, child: Block) -> bool:
    return parent.hash == child.header["parentHash"]


async def _check(
    witness: Witness, block: Block, is_pin: bool, has_stray: bool, task: ChainTask, anchors: Anchors
) -> Finding:
    """`has_stray`: a trusted hash is of no block in the report, so it may be this one's."""
    claim = Phrase(
        "block {block} of {chain} is {hash}",
        block=block.number,
        chain=witness.chain.name,
        hash=block.hash,
    )
    is_trusted = block.hash in anchors.hashes
    if is_pin and has_stray and not is_trusted:
        return Finding("block", Outcome.DIFFERS, claim, "it is none of the hashes that you trust")
    if not anchors.online:
        if is_trusted:
            return Finding("block", Outcome.HOLDS, claim, "you trust this hash")
        if is_pin or has_stray:
            why = "it is none of the hashes that you trust; give --trust-hash for it too"
            return Finding("block", Outcome.UNCHECKED, claim, why)
        why = "it is too far back to follow from the pin; give --trust-hash for it too"
        return Finding("block", Outcome.UNCHECKED, claim, why, tolerated=True)
    try:
        canonical = await task.connect(task.allowed(witness.chain.id)).block(block.number)
    except ToolError as error:
        return Finding("block", Outcome.UNCHECKED, claim, error.explained())
    if canonical.hash != block.hash:
        why = "that hash is not canonical: a forgery, or a reorg"
        return Finding("block", Outcome.DIFFERS, claim, why, block.hash, canonical.hash)
    return Finding("block", Outcome.HOLDS, claim, "the endpoint has the same hash")

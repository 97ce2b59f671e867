"""Facts and calls as JSON text, whole enough that another process can cite and report them."""

import json
from dataclasses import astuple
from fractions import Fraction
from typing import Any

from blockcite.evm.assets import Asset
from blockcite.evm.provenance import ChainProvenance, Place
from blockcite.evm.values import Address, Coverage
from blockcite.runtime import Fact, Result, Status, ToolError, Untrusted
from blockcite.runtime.facts import Kind, Measure, Quantity
from blockcite.runtime.gaps import Gap, GapKind, Limit
from blockcite.runtime.provenance import Basis, Included, Origin, Provenance

_PLAIN = ("wording", "value", "unit", "subject", "name", "display", "partial")
_KINDS = {kind.value: kind for kind in Kind}

pack = json.JSONEncoder(separators=(",", ":")).encode


def pack_fact(fact: Fact) -> str:
    """Without its id and its origin."""
    assets: dict[str, Asset] = {}
    exact = fact.exact
    return pack(
        {name: getattr(fact, name) for name in (*_PLAIN, "kind", "inputs", "assumptions")}
        | {
            "measure": fact.measure and fact.measure.to_json(assets=assets),
            "assets": {
                name: [a.chain_id, a.token, a.symbol, a.decimals] for name, a in assets.items()
            },
            # In hex, as Python refuses to spell a very long integer in decimal.
            "exact": exact
            and [*map(hex, exact.number.as_integer_ratio()), exact.units, exact.is_rounded],
            "text": fact.text and astuple(fact.text),
            "basis": fact.basis,
            "included": fact.included,
        }
    )


def unpack_fact(text: str, fact_id: str, origin: Origin | None) -> Fact | None:
    """None if its measure is not known here, as when a newer replica read it."""
    saved = json.loads(text)
    assets = {
        name: Asset(chain_id, token and Address.parse(token), symbol, decimals)
        for name, (chain_id, token, symbol, decimals) in saved["assets"].items()
    }
    measure = saved["measure"] and Measure.parse(saved["measure"], assets=assets)
    if saved["measure"] and measure is None:
        return None
    basis = saved["basis"]
    return Fact(
        **{name: saved[name] for name in _PLAIN},
        kind=_KINDS.get(saved["kind"], saved["kind"]),
        inputs=tuple(saved["inputs"]),
        assumptions=tuple(saved["assumptions"]),
        exact=saved["exact"] and _quantity(*saved["exact"]),
        text=saved["text"] and Untrusted(*_tuples(saved["text"])),
        basis=Basis(basis) if isinstance(basis, str) else tuple(basis),
        id=fact_id,
        origin=origin,
        measure=measure,
        included=Included(*_tuples(saved["included"])),
    )


def _quantity(above: str, below: str, units: list[Any], is_rounded: bool) -> Quantity:
    return Quantity(Fraction(int(above, 16), int(below, 16)), _tuples(units), is_rounded)


def pack_call(result: Result) -> str:
    """Without its data and facts, which a report's list of calls does not need."""
    error = result.error
    return pack(
        {
            "tool": result.tool,
            "arguments": result.arguments,
            "status": result.status,
            "error": error and [error.code, error.message, error.next],
            "gaps": [[gap.kind, gap.about, gap.text, gap.limit] for gap in result.gaps],
            "read": result.origin and _packed_provenance(result.origin.read),
        }
    )


def unpack_call(text: str) -> Result:
    saved = json.loads(text)
    tool, arguments, status = saved["tool"], saved["arguments"], Status(saved["status"])
    result = Result(tool, arguments, status)
    result.error = saved["error"] and ToolError(status, *saved["error"])
    result.gaps = [
        Gap(GapKind(kind), about, said, limit and Limit(limit))
        for kind, about, said, limit in saved["gaps"]
    ]
    result.unknown = [gap.text for gap in result.gaps]
    if saved["read"]:
        result.origin = Origin(tool, arguments, _provenance(saved["read"]))
        result.provenance = result.origin.provenance
    return result


def _packed_provenance(read: Provenance) -> dict[str, Any]:
    """Without what a search found, which only proofs need."""
    fields: dict[str, Any] = {
        "source": read.source,
        "extent": read.extent,
        "details": dict(read.details),
    }
    if isinstance(read, ChainProvenance):
        fields |= {
            "place": read.place and list(vars(read.place).values()),
            "covered": read.covered and astuple(read.covered),
            "endpoint_id": read.endpoint_id,
            "unread": read.unread,
            "has_every_log": read.has_every_log,
        }
    return fields


def _provenance(saved: dict[str, Any]) -> Provenance:
    if "place" not in saved:
        return Provenance(**saved)
    place, covered = saved.pop("place"), saved.pop("covered")
    return ChainProvenance(
        place=place and Place(*place), covered=covered and Coverage(*_tuples(covered)), **saved
    )


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value

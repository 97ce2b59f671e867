"""A result's text: its structured content, less what that says more than once."""

from collections.abc import Mapping, Sequence
from typing import Any

from blockcite.measures.base import AssetAmount
from blockcite.runtime import Fact, Result
from blockcite.runtime.excerpts import Spans
from blockcite.serve.mcp.rows import Row, lists_in

_OF_A_BLOCK = ("chain_id", "block_number", "block_timestamp")


class Compact:
    """What it keeps of a result has the same place and meaning as in the structured content."""

    def __init__(self, symbols: Mapping[str, Sequence[str]], stated: set[Row]) -> None:
        self._symbols, self._stated = symbols, stated

    def of(self, view: dict[str, Any]) -> dict[str, Any]:
        """`view` is the structured content of the result, or of a part of it."""
        spans = view["cut"]["spans"] if "cut" in view else {}
        data, read = self.data(view["data"], spans), view["provenance"]
        if read and "block_number" in read:
            read = {key: read[key] for key in _OF_A_BLOCK if key in read}
        facts = [{"id": fact["id"], "claim": fact["claim"]} for fact in view["facts"]]
        text = view | {"data": data, "facts": facts, "provenance": read}
        # A claim names a trusted token by its symbol alone, and the next call needs its address.
        named = (self._symbols[f["id"]] for f in facts if f["id"] in self._symbols)
        symbols = {pair[0]: pair[1] for pair in named}
        return text | {"symbols": symbols} if symbols and data != view["data"] else text

    def data(self, data: Any, spans: Spans) -> Any:
        """Without the lists whose every row here is stated by facts."""

        def is_restated(key: str, count: int) -> bool:
            first = spans.get(f"data.{key}", {}).get("from", 0)
            return count > 0 and all((key, first + n) in self._stated for n in range(count))

        restated = {key for key, rows in lists_in(data).items() if is_restated(key, len(rows))}
        return {key: data[key] for key in data if key not in restated} if restated else data


def symbols_in(result: Result) -> dict[str, Sequence[str]]:
    """By a fact's id, the symbol and the address of the trusted token that it names."""
    return {fact.id: found for fact in result.facts if (found := _symbol(fact))}


def _symbol(fact: Fact) -> tuple[str, str] | None:
    asset = fact.measure.asset if isinstance(fact.measure, AssetAmount) else None
    return (asset.symbol, asset.token) if asset and asset.symbol and asset.token else None

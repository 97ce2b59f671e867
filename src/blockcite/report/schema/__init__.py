"""The report, format 1. A saved one is a stranger's file, and is loaded as such."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    JsonValue,
    ValidationError,
    field_validator,
    model_validator,
)

from blockcite.evm.values import Address, Coverage
from blockcite.language import Language
from blockcite.report.schema.proofs import BlockNumber, Hash, Part, Proofs
from blockcite.runtime import Fact, Status
from blockcite.runtime.errors import UsageError
from blockcite.runtime.tool import describe_errors
from blockcite.runtime.untrusted import to_safe_json

MAX_BYTES = 50_000_000
MAX_EVIDENCE = 20_000

FactId = Annotated[str, Field(pattern=r"^f[1-9][0-9]{0,8}$")]


class Evidence(Part):
    id: FactId
    claim: str
    value: str
    tool: str
    arguments: dict[str, JsonValue]
    chain_id: int | None
    block: BlockNumber | None
    block_hash: Hash | None
    name: str
    """Which of its call's facts this is."""
    kind: str
    unit: str | None
    subject: str | None
    shown: str
    """What a placeholder prints."""
    inputs: list[FactId]
    partial: bool
    covered: Coverage | None
    """For a fact that rests on a log scan, what the scan saw."""
    extent: JsonValue = None
    """For a fact from stored data, what that data covered, in its tool's own terms."""
    proof: Literal["proven", "unproven"] | None = None
    """How `--prove` ended. A verifier works it out anew."""
    unproven_because: str | None = None

    @field_validator("covered")
    @classmethod
    def _scanned_tokens_are_addresses(cls, covered: Coverage | None) -> Coverage | None:
        for token in (covered and covered.only_tokens) or ():
            Address.parse(token)
        return covered

    @classmethod
    def of(cls, fact: Fact) -> Self:
        assert fact.origin
        provenance = fact.origin.provenance
        return cls(
            **fact.to_json(),
            tool=fact.origin.tool,
            arguments=dict(fact.origin.arguments),
            chain_id=provenance.get("chain_id"),
            block=provenance.get("block_number"),
            block_hash=provenance.get("block_hash"),
            name=fact.name,
            shown=fact.shown,
            covered=provenance.get("covered"),
            extent=provenance.get("extent"),
        )


class Call(Part):
    tool: str
    arguments: JsonValue
    status: Status


class PinnedBlock(Part):
    chain_id: int
    chain: str
    block: BlockNumber
    block_hash: Hash
    time: str
    listed: list[str]
    """The tokens that were on the trusted list, so that a longer list words no claim anew."""


class Report(Part):
    format: Literal[1] = 1
    question: str
    language: Language
    planner: str
    conclusion: str
    template: str
    """The conclusion before its placeholders were filled."""
    evidence: list[Evidence] = Field(max_length=MAX_EVIDENCE)
    unknown: list[str]
    calls: list[Call]
    pins: list[PinnedBlock] = Field(max_length=32)
    audit_head: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    """The hash of the task's last audit record. Kept elsewhere, it shows a log that was cut."""
    proofs: Proofs | None = None

    @model_validator(mode="after")
    def _ids_are_unique(self) -> Self:
        if len({line.id for line in self.evidence}) < len(self.evidence):
            raise ValueError("two lines of evidence share an id")
        if len({pin.chain_id for pin in self.pins}) < len(self.pins):
            raise ValueError("a chain is pinned twice")
        return self

    def to_json(self) -> str:
        return to_safe_json(self.model_dump(mode="json"), indent=2) + "\n"


def load_report(path: Path | str) -> Report:
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is larger than a report may be, {MAX_BYTES // 10**6} MB")
    try:
        fields = json.loads(content)
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply to be a report") from None
    except ValueError as error:
        raise UsageError(f"{path} is not JSON: {error}") from None
    version = fields.get("format") if isinstance(fields, dict) else None
    if type(version) is not int:
        raise UsageError(f"{path} is not a blockcite report: it states no format")
    if version > 1:
        raise UsageError(f"{path} has format {version}, which needs a newer blockcite")
    try:
        return Report.model_validate(fields)
    except ValidationError as error:
        raise UsageError(f"{path} is damaged: {describe_errors(error)}") from None

"""What a list of tools leaves a model to guess. It goes by cue words, so its findings are hints."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations
from typing import Any

# For each of the six questions: how it is put, and words that answer it.
TOPICS = {
    "meaning": (
        "what it does not cover",
        r"\bno\b|\bnot\b|\bnever\b|\bonly\b|instead|\bfor [^.;]{1,40} use\b|\buse for\b|不|仅",
    ),
    "units": (
        "its units",
        r"\bwhole\b|\bwei\b|decimals|\bunits?\b|\busd\b|\butc\b|\braw\b"
        r"|seconds|bytes|no amounts|单位",
    ),
    "block": ("which block or moment", r"\bblocks?\b|\bpin\b|latest|as of|\bcurrent|区块"),
    "scope": ("which chain or source", r"\bchain|network|folders?\b|\bviews?\b|workspace|链"),
    "empty": (
        "how empty differs from failed",
        r"\bempty\b|\bzero\b|not.found|unavailable|\bnull\b|\bfail|\berror|为空|失败",
    ),
    "cost": (
        "its cost and limits",
        r"\b(?:one|two|three|four|ten|few|\d+) (?:\w+ )?(?:reads?|calls?|requests?|rounds)\b|\bslow"
        r"|\bup to\b|at most|\blimit|\bpages?\b|最多|限",
    ),
}
_ONLY_WHERE = {  # questions that a tool raises only by what it deals in
    "block": r"chain|block|0x|address|token",
    "scope": r"chain|block|0x|address|token",
    "units": r"amount|balance|price|suppl|reserve|fee|value|size|time|cost|gas",
}
_BYTES_PER_TOKEN = 4
MOST_TOKENS = 400
_ALIKE_NAMES, _ALIKE_WORDS = 0.85, 0.7

Definition = Mapping[str, Any]
"""`name`, `description` and `input_schema`."""


@dataclass(frozen=True)
class Remark:
    tool: str
    kind: str
    message: str


def sentences(description: str) -> list[str]:
    """A question inside quotes ends no sentence."""
    return [part for part in re.split(r"(?<=[.!?])\s+(?=[A-Z\"])|(?<=。)", description) if part]


def topics_of(sentence: str) -> list[str]:
    found = [name for name, (_, cue) in TOPICS.items() if re.search(cue, sentence, re.I)]
    return found or ["meaning"]


def tokens(definition: Definition) -> int:
    """An estimate: tokenizers differ."""
    return len(json.dumps(definition, ensure_ascii=False).encode()) // _BYTES_PER_TOKEN


def lint(definitions: Sequence[Definition]) -> list[Remark]:
    remarks = [remark for definition in definitions for remark in _alone(definition)]
    for first, second in combinations(definitions, 2):
        if names_look_alike(first["name"], second["name"]):
            remarks.append(
                Remark(first["name"], "look_alike", f"its name is like {second['name']}")
            )
        if overlap(first["description"], second["description"]):
            message = f"its description has much the same words as {second['name']}'s"
            remarks.append(Remark(first["name"], "overlap", message))
    return remarks


def _alone(definition: Definition) -> Iterator[Remark]:
    name, schema = definition["name"], definition["input_schema"]
    properties = schema.get("properties", {})
    notes = [str(spec.get("description", "")) for spec in properties.values() if type(spec) is dict]
    text = " ".join([definition["description"], *notes])
    # Neither an example in quotes, nor what it says that it does not do.
    told = re.sub(r'"[^"]*"|\bno \w+', "", definition["description"])
    deals_in = " ".join([name, *properties, told])
    for topic, (question, cue) in TOPICS.items():
        if re.search(_ONLY_WHERE.get(topic, ""), deals_in, re.I) and not re.search(cue, text, re.I):
            yield Remark(name, topic, f"it seems not to say {question}")
    required = schema.get("required")
    for parameter, spec in properties.items():
        if not isinstance(required, list) or parameter not in required:
            stated = isinstance(spec, dict) and "default" in spec
            value = json.dumps(spec["default"])[:40] if stated else "a value that it does not state"
            yield Remark(name, "default", f"{parameter} is optional, and defaults to {value}")
    if (cost := tokens(definition)) > MOST_TOKENS:
        yield Remark(name, "tokens", f"it costs about {cost} tokens at every step")


def names_look_alike(first: str, second: str) -> bool:
    a, b = (
        re.sub(r"[^a-z0-9]", "", name[:128].rpartition("__")[2].lower()) for name in (first, second)
    )
    matcher = SequenceMatcher(None, a, b)
    return matcher.quick_ratio() >= _ALIKE_NAMES and matcher.ratio() >= _ALIKE_NAMES


def overlap(first: str, second: str) -> bool:
    a, b = (set(re.findall(r"\w{3,}", text[:2000].lower())) for text in (first, second))
    return bool(a & b) and len(a & b) / len(a | b) >= _ALIKE_WORDS

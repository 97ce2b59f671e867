"""No edit behind a proven fact passes, and a hostile file gets a verdict or a clear refusal."""

import json
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import pytest
import rlp
from eth_utils import keccak
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from rlp.codec import length_prefix

from blockcite.evm.encoding import HEADER, decode_header
from blockcite.local import replay
from blockcite.report.check.figures import figures_in
from blockcite.report.schema import MAX_BYTES
from blockcite.report.schema.proofs import from_hex, to_hex
from tests.proofs.helpers import (
    balance,
    coins,
    explain,
    gaps,
    offline,
    outcomes,
    proven,
    transfers,
)
from tests.tools.test_inspect_address import with_code

few = settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
_MADE = {}


@pytest.fixture
def honest(anvil, world):
    """f1 and f2 are token balances, f3 their sum, f4 coins, and the rest a transaction's facts."""
    if anvil.url not in _MADE:
        calls = [balance(holder, world.token) for holder in (world.alice, world.bob)]
        calls += [("calculate", {"expression": "f1 + f2"}), coins(world.alice), explain(world.sent)]
        _MADE[anvil.url] = report = proven(anvil.url, *calls)
        assert (gaps(report), offline(report, trust_of(report)).exit_code) == ({}, 0)
    return deepcopy(_MADE[anvil.url])


def trust_of(report):
    return [report["pins"][0]["block_hash"]]


def changed(data, text, start=0):
    at = data.draw(st.integers(start, len(text) - 1))
    return text[:at] + data.draw(st.sampled_from("0179af".replace(text[at], ""))) + text[at + 1 :]


def rehashed(report, old, raw):
    """The report with one preimage replaced, and the new hash wherever it named the old."""
    report["proofs"]["preimages"][old] = to_hex(raw)
    return json.loads(json.dumps(report).replace(old, to_hex(keccak(raw))))


def unmarked(report):
    for line in report["evidence"]:
        line["proof"] = None
    return report


@few
@given(data=st.data())
def test_no_changed_value_or_figure_passes(honest, data):
    forged = unmarked(deepcopy(honest))
    line = data.draw(st.sampled_from(forged["evidence"]))
    field = data.draw(st.sampled_from(["value", "claim", "shown"]))
    claim, line[field] = line["claim"], changed(data, line[field])
    verdict = offline(forged)
    if field == "claim" and figures_in(line["claim"]) == figures_in(claim) and verdict.ok:
        # Only a word differs. The verdict says so, and gives the line in our own words.
        assert f"words {line['id']} differently" in " ".join(verdict.notes)
        assert claim in [finding.claim for finding in verdict.findings]
    else:
        assert verdict.exit_code == 1


@settings(few, max_examples=50)
@given(data=st.data(), rehash=st.booleans())
def test_no_changed_node_or_code_byte_passes(honest, data, rehash):
    forged, headers = deepcopy(honest), honest["proofs"]["chains"][0]["headers"]
    stored = forged["proofs"]["preimages"]
    key = data.draw(st.sampled_from(sorted(set(stored) - set(headers))))
    stored[key] = changed(data, stored[key], 2)
    if rehash:
        stored[to_hex(keccak(from_hex(stored[key])))] = stored[key]
        del stored[key]
    assert offline(forged).exit_code == 3


@few
@given(data=st.data(), rehash=st.booleans())
def test_no_changed_header_field_passes(honest, data, rehash):
    forged = deepcopy(honest)
    key = data.draw(st.sampled_from(forged["proofs"]["chains"][0]["headers"]))
    fields = rlp.decode(from_hex(forged["proofs"]["preimages"][key]))
    index = data.draw(st.integers(0, len(fields) - 1))
    fields[index] = bytes.fromhex(changed(data, fields[index].hex() or "00"))
    forged["proofs"]["preimages"][key] = to_hex(rlp.encode(fields))
    if rehash:  # a header made anew is consistent, and only the trusted hash tells
        forged = rehashed(forged, key, rlp.encode(fields))
        assert offline(forged, trust_of(honest), strict=True).exit_code != 0, HEADER[index]
    else:
        assert offline(forged).exit_code == 3


def test_every_stored_proof_is_needed(honest):
    for key in honest["proofs"]["preimages"]:
        forged = deepcopy(honest)
        del forged["proofs"]["preimages"][key]
        assert offline(forged, trust_of(honest), strict=True).exit_code == 3


@few
@given(data=st.data())
def test_no_changed_transaction_passes(honest, data):
    forged = unmarked(deepcopy(honest))
    (tx,) = forged["proofs"]["chains"][0]["transactions"]
    spots = [(tx, "sender"), (tx, "to"), (tx, "value"), (tx["fees"], "execution")]
    spots += [(tx["logs"][0], "data"), (tx["logs"][0]["topics"], 2)]
    holder, key = data.draw(st.sampled_from(spots))
    holder[key] = changed(data, holder[key].lower(), 2 if holder[key].startswith("0x") else 0)
    with suppress(ValidationError):  # a letter in a number
        assert offline(forged).exit_code == 1


def test_marks_can_only_count_against_a_file(anvil, world, honest):
    for line in honest["evidence"]:
        line |= {"proof": "unproven", "unproven_because": "so it says"}
    assert set(outcomes(offline(honest)).values()) == {"proven"}
    honest["proofs"]["preimages"] = {}
    assert offline(honest).exit_code == 3
    history = proven(anvil.url, transfers(world.alice))
    history["evidence"][0]["proof"] = "proven"
    verdict = offline(history)
    assert (verdict.exit_code, outcomes(verdict)["f1"]) == (3, "unproven")


def test_a_state_fact_cannot_pose_as_history(honest):
    forged = unmarked(honest)
    forged["evidence"][0] |= {"name": "count", "kind": "count"}
    assert offline(forged).exit_code == 1


@pytest.mark.parametrize(
    ("flags", "code"), [("look_alike_address", 0), ("zero_value", 1), ("audited", 1)]
)
def test_only_the_flag_that_rests_on_history_is_left_open(anvil, world, flags, code):
    forged = unmarked(proven(anvil.url, transfers(world.bob)))
    line = forged["evidence"][-1]
    line["claim"] += f" [{flags}]"
    assert offline(forged).exit_code == 1
    line["measure"]["flags"].append(flags)
    forged["findings"][-1]["text"] = line["claim"]
    verdict = offline(forged)
    assert (verdict.exit_code, outcomes(verdict)[line["id"]] == "proven") == (code, False)


def test_a_total_below_the_reports_own_logs_is_contradicted(anvil, world):
    forged = json.dumps(proven(anvil.url, transfers(world.alice))).replace('"2.5"', '"2.4"', 1)
    assert offline(json.loads(forged)).exit_code == 1


def nested(depth):
    raw = b"\xc0"
    for _ in range(depth):
        raw = length_prefix(len(raw), 0xC0) + raw
    return raw


JUNK = {
    "empty": b"",
    "cut short": b"\xf9\xff",
    "deep": nested(20_000),
    "long": length_prefix(100_000, 0xC0) + b"\x01" * 100_000,
    "huge": length_prefix(5_000_000, 0xC0) + b"\x01" * 5_000_000,
    "17 lists": rlp.encode([[[]]] * 17),
}


@pytest.mark.parametrize("place", ["header", "stateRoot", "receiptsRoot"])
@pytest.mark.parametrize("junk", JUNK)
def test_junk_rlp_under_its_true_hash_proves_nothing(honest, world, place, junk):
    key = world.sent["blockHash"] if place == "receiptsRoot" else trust_of(honest)[0]
    stored, raw = honest["proofs"]["preimages"], JUNK[junk]
    if place != "header":
        stored[to_hex(keccak(raw))] = to_hex(raw)
        fields = rlp.decode(from_hex(stored[key]))
        fields[HEADER.index(place)] = keccak(raw)
        raw = rlp.encode(fields)
    assert offline(rehashed(honest, key, raw)).exit_code in (1, 3)


@given(st.binary(max_size=40) | st.lists(st.binary(max_size=4), max_size=25).map(rlp.encode))
def test_any_bytes_are_a_header_or_a_value_error(raw):
    with suppress(ValueError):
        assert decode_header(raw).hash == to_hex(keccak(raw))


def test_a_gas_burner_ends_with_its_gas_and_the_replay_with_its_time(anvil, world, monkeypatch):
    burner = with_code(anvil, "5b6120005f20505f56")  # hashes in a loop
    report = proven(anvil.url, ("inspect_address", coins(burner)[1]))
    assert (gaps(report), offline(report).exit_code) == ({}, 0)
    monkeypatch.setattr(replay, "MAX_SECONDS", -1)
    verdict = offline(report)
    assert (verdict.exit_code, "limit of -1 s" in verdict.findings[0].why) == (3, True)


def with_headers(report, headers):
    report["proofs"]["chains"][0]["headers"] = headers
    return json.dumps(report)


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda report: " " * MAX_BYTES + json.dumps(report), "larger than"),
        (lambda report: '{"format": 1, "proofs": ' + "[" * 10**6, "nested too deeply"),
        (lambda report: with_headers(report, trust_of(report) * 2001), "at most 2000"),
        (lambda report: with_headers(report, ["no hash"]), "damaged"),
    ],
    ids=["size", "nesting", "count", "shape"],
)
def test_a_file_past_a_limit_is_refused(honest, run, make, why):
    Path("r.json").write_text(make(honest))
    code, _, err = run("verify", "r.json", "--offline")
    assert (code, why in err) == (2, True), err

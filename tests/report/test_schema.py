import json

import pytest

from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DUSD
from blockcite.report.schema import MAX_BYTES, load_report
from blockcite.runtime.errors import UsageError
from tests.support.reports import sample_report


@pytest.fixture
def report():
    return sample_report(CHAIN_ID, DUSD, ALICE, BOB, chain="demo")


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "report.json").write_bytes(content)
        return load_report(tmp_path / "report.json")

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_report_loads_as_editors_and_shells_save_it(report, load, encoding):
    report["question"] = "他们持有多少？"
    text = json.dumps(report | {"added_later": 1}, ensure_ascii=False, indent=1)
    assert json.loads(load(text.replace("\n", "\r\n").encode(encoding)).to_json()) == report


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not JSON"),
        (b'{"format": 1, "que', "not JSON"),
        (b"\x89PNG\xff", "not JSON"),
        (b'{"format": ' + b"9" * 5000 + b"}", "not JSON"),
        (b"[]", "states no format"),
        (b'{"format": true}', "states no format"),
        (b'{"format": 3}', "newer blockcite"),
        (b'{"format": 1}', "question: is required"),
        (b"[" * 500_000, "nested too deeply"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_what_is_no_report_is_refused_with_the_reason(load, content, message):
    with pytest.raises(UsageError, match=message):
        load(content)


def test_a_huge_file_is_refused(load):
    with pytest.raises(UsageError, match="larger than"):
        load(bytes(MAX_BYTES + 1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "f2"}, "share an id"),
        ({"id": "pin"}, "0.id"),
        ({"value": 1250.0}, "0.value"),
        ({"block": -1}, "0.block"),
        ({"block_hash": "0x12"}, "0.block_hash"),
        ({"arguments": ["holder"]}, "0.arguments"),
        ({"covered": {"from_block": 0, "to_block": 1, "only_tokens": ["USDC"]}}, "0.covered"),
    ],
)
def test_a_damaged_line_is_named(report, load, change, message):
    report["evidence"][0] |= change
    with pytest.raises(UsageError, match=message):
        load(json.dumps(report).encode())


def test_a_chain_cannot_be_pinned_twice(report, load):
    with pytest.raises(UsageError, match="pinned twice"):
        load(json.dumps(report | {"pins": report["pins"] * 2}).encode())

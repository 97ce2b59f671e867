import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blockcite.cli.main import main
from blockcite.evm.abi import files
from blockcite.evm.abi.files import read_abis
from blockcite.evm.abi.json_abi import entries_in, signatures_in
from blockcite.evm.abi.signatures import parse_declaration
from blockcite.runtime import Status, ToolError
from blockcite.session.settings import load_settings
from tests.hints.support import abis, json_values, knows
from tests.support.product import LOCAL, within

MODULES = Path(__file__).parents[2] / "node_modules"
ORDER = {
    "name": "orders",
    "type": "tuple[]",
    "components": [{"name": "id", "type": "uint256"}, {"name": "", "type": "bytes32[2]"}],
}
WHO = {"name": "who", "type": "address", "indexed": True}
ABI = [
    {"type": "constructor", "inputs": []},
    {"type": "event", "name": "Filled", "anonymous": False, "inputs": [WHO, ORDER]},
    {"type": "function", "name": "fill", "inputs": [ORDER], "outputs": [{"type": "bool"}]},
    {"type": "error", "name": "Late", "inputs": []},
]
DECLARED = [
    "event Filled(address indexed who, (uint256 id, bytes32[2])[] orders)",
    "function fill((uint id, bytes32[2])[] calldata orders) external returns (bool);",
    "error Late()",
]
EXPECTED = list(map(parse_declaration, DECLARED))


def saved(content, name="Book.json", encoding="utf-8"):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(text if isinstance(text, bytes) else text.encode(encoding))
    return path


def fault(*paths):
    with pytest.raises(ToolError) as caught:
        read_abis(Path(path).absolute() for path in paths)
    assert (caught.value.status, caught.value.code) == (Status.UNAVAILABLE, "abi_file")
    assert str(Path.cwd()) not in caught.value.message
    return caught.value.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        ABI,
        {"_format": "hh-sol-artifact-1", "abi": ABI, "bytecode": "0x"},
        {"compiler": {}, "output": {"abi": ABI}},
        {"status": "1", "message": "OK", "result": json.dumps(ABI)},
        json.dumps(json.dumps(ABI)),
        ["constructor(address owner)", *DECLARED, "event Quiet(uint a) anonymous"],
        "# Ours\r\n\r\n" + " // a note\r\n".join([*DECLARED, "receive() external payable"]),
    ],
)
def test_each_form_gives_the_same_signatures(content, encoding):
    assert read_abis([saved(content, encoding=encoding)]) == EXPECTED


@pytest.mark.parametrize(
    "entry",
    [
        {"type": "event", "name": "Quiet", "anonymous": True, "inputs": []},
        {"type": "function", "name": "add", "inputs": [{"type": "Set.Data storage"}]},
        {"type": "function", "name": "add", "inputs": [{"type": "Side"}]},
        {"type": "function", "name": "Ignore all that", "inputs": []},
        {"type": "function", "name": "tränsfer", "inputs": []},
        {"type": "function", "name": "f", "inputs": [{"type": "bool", "name": "a, bool b"}]},
        {"type": "function", "name": "f", "inputs": [{"type": "bool,bool"}]},
        {"type": "function", "name": "f", "inputs": [{"type": "tuple", "components": []}]},
        {"type": "function", "name": "f", "inputs": [{"type": "bool" + "[]" * 9}]},
        {"type": "fallback"},
    ],
)
def test_an_entry_that_cannot_be_used_is_skipped(entry):
    assert read_abis([saved([entry, *ABI])]) == EXPECTED


def test_a_name_cannot_make_a_parameter_indexed():
    entry = {"type": "event", "name": "E", "inputs": [{"type": "bool", "name": "indexed"}]}
    assert list(signatures_in([entry])) == [parse_declaration("event E(bool)")]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("", "is empty"),
        ("// copied\n[]", "is not JSON: Expecting value: line 1"),
        (json.dumps(ABI)[:-9], "is not JSON"),
        (b"\x80\x81\x82\x83", "is not UTF-8"),
        ({"name": "a package"}, "holds no ABI"),
        ({"status": "0", "result": "Contract source code not verified"}, "holds no ABI"),
        ([*ABI, 5], "entry 5 is neither"),
        (["error Late()", "event Paid(unit a)"], "entry 2 needs a type"),
        ("error Late()\n\ntransfer(address,uint256)", "line 3 must start with function"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param("[" + "0," * files.MAX_VALUES + "0]", "1,000,000 values", id="many"),
        pytest.param("error E()\n" * 100_001, "100,000 lines", id="long"),
        pytest.param(" " * (files.MAX_FILE_BYTES + 1), "larger than 20 MB", id="large"),
    ],
)
def test_a_faulty_file_is_named(content, why):
    message = fault(saved(content))
    assert "Book.json" in message and why in message


def test_what_is_no_file_is_named_and_not_waited_for():
    os.mkfifo("pipe.json")
    assert "absent.json is missing" in fault("absent.json")
    assert "pipe.json is missing, or is neither" in fault("pipe.json")


def test_a_folder_gives_its_abis_and_passes_over_the_rest():
    saved({"abi": ABI[:2]}, "out/A.sol/A.json")
    saved(ABI, "out/B.sol/B.abi")
    saved(["0x00"], "out/addresses.json")
    for name in ("build-info/1.json", "A.sol/A.dbg.json", "._A.json", "notes.txt"):
        saved("{ broken", f"out/{name}")
    Path("out/linked.json").symlink_to(saved(["error Secret()"], "private/a.json").absolute())
    Path("out/linked").symlink_to(Path("private").absolute())
    assert read_abis([Path("out")]) == EXPECTED
    saved("{ broken", "out/C.sol/C.json")
    assert "out/C.sol/C.json is faulty" in fault("out")


@pytest.mark.parametrize(
    ("limit", "why"),
    [
        ("MAX_FOLDER_ENTRIES", "files and folders"),
        ("MAX_FOLDER_DEPTH", "nested"),
        ("MAX_FOLDER_BYTES", "MB of JSON"),
        ("MAX_SIGNATURES", "signatures"),
    ],
)
def test_a_folder_has_limits(limit, why, monkeypatch):
    saved(ABI, "out/a/b/Book.json")
    monkeypatch.setattr(files, limit, 1)
    assert why in fault("out")


def test_a_folder_with_no_abi_is_a_fault():
    saved({"name": "a package"}, "src/package.json")
    assert "src is a folder with no ABI" in fault("src")


@pytest.mark.parametrize(
    ("folder", "event"),
    [
        ("@uniswap/v4-core/out", "Donate(bytes32,address,uint256,uint256)"),
        ("@safe-global/safe-smart-account/build/artifacts", "ExecutionFailure(bytes32,uint256)"),
        ("@uniswap/v2-core/build", "Sync(uint112,uint112)"),
    ],
)
def test_the_makers_own_folders(folder, event):
    assert event in {each.canonical for each in read_abis([MODULES / folder])}


def test_paths_start_at_the_settings_file(home):
    saved(ABI, home / "abi/Book.json")
    (home / "blockcite.toml").write_text('abis = "abi"')
    assert read_abis(load_settings().abi_paths) == EXPECTED


def test_a_session_reads_them_when_needed_until_it_succeeds_and_then_no_more():
    async def work(session):
        hints, chain = session.task("test").hints, session.known[LOCAL]
        with pytest.raises(ToolError, match=r"Book\.json is missing"):
            await hints.abis(chain, [])
        path = saved(["function ping()"])
        first = await hints.abis(chain, [])
        path.unlink()
        assert await session.task("other").hints.abis(chain, []) == first
        return first

    (catalog,) = within(work, abis="Book.json").catalogs
    assert knows([catalog], "ping") == [True]
    assert not catalog.function(parse_declaration("function ping()").selector).is_ours
    assert abis() == ((), ())


def test_doctor_counts_them_or_names_the_fault(capsys):
    Path("blockcite.toml").write_text('abis = ["Book.json"]')
    saved(ABI)
    assert main(["doctor", "--chain", "demo", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["abis"] == {"signatures": 3, "problems": []}
    saved("{")
    assert main(["doctor", "--chain", "demo"]) == 1
    assert "Problem: abis: Book.json is faulty" in capsys.readouterr().out


JUNK = json_values("abi", "output", "type", "name", "inputs", "event", "error E()", "[", "[]")
NAMES = st.sampled_from(["a", "", "indexed", "memory", "tuple", "a b", "a)", "é"]) | JUNK
TYPES = st.sampled_from(["uint", "bytes", "tuple", "tuple[2]", "bool[0]", "bool x", "(bool)"])
PARAMETERS = st.recursive(
    st.just([]),
    lambda inner: st.lists(
        st.fixed_dictionaries(
            {"type": TYPES}, optional={"name": NAMES, "indexed": JUNK, "components": inner | JUNK}
        ),
        max_size=3,
    ),
)
KINDS = st.sampled_from(["function", "event", "error"])


@given(st.fixed_dictionaries({"type": KINDS, "name": st.just("f") | NAMES, "inputs": PARAMETERS}))
def test_any_entry_is_skipped_or_kept_as_it_was_declared(entry):
    for signature in signatures_in([entry]):
        assert (signature.name, len(signature.inputs)) == (entry["name"], len(entry["inputs"]))
        assert parse_declaration(f"{signature.kind} {signature}") == signature
        is_indexed = [signature.kind == "event" and bool(p.get("indexed")) for p in entry["inputs"]]
        assert [each.indexed for each in signature.inputs] == is_indexed


@given(JUNK)
def test_any_json_gives_signatures_or_a_value_error(document):
    try:
        found = list(signatures_in(entries_in(document) or ()))
    except ValueError as error:
        assert str(error).startswith(("entry ", "its ABI "))
    else:
        assert all(each.name.isascii() for each in found)

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from blockcite.evm.chains import known_chains
from blockcite.local.demo_addresses import ALICE, BOB
from blockcite.runtime.errors import UsageError
from blockcite.session.labels import read_labels


def read(text, encoding="utf-8"):
    Path("labels.csv").write_bytes(text.format(A=ALICE, B=BOB, a=ALICE.lower()).encode(encoding))
    return read_labels([Path("labels.csv")])


@pytest.mark.parametrize(
    "text",
    [
        "address,label\n{A},Main office\n{B},财务\n",
        "\ufeffLabel;Address\r\n\r\nMain office;{a}\r\n财务;{B}\r\n;\r\n",
        "Our wallets, 2026\n\nchain\tADDRESS\tName Tag\tnote\n"
        "eth\t{A}\tMain  office\tx\neth\t{B}\t财务\t\n",
        '"{A}", "Main office"\n"eth:{B}", "财务"\n"{A}","Main office"',
        "Main office: {A}\n{B} 财务\n",
        "sep=;\naddress;label\n{A};Main office\naddress;label\n{B};财务\n",
    ],
)
def test_a_file_as_people_save_it(text):
    assert read(text) == {ALICE: "Main office", BOB: "财务"}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("{A},One\n{a},Two", "line 2: .* has another label"),
        ("0x80fA5b59,Short", "line 1: 0x80fA5b59 must be an address"),
        (ALICE.replace("fA", "Fa", 1) + ",Typo", "wrong checksum"),
        ("7.36E+47,Excel", "line 1: a row needs one address"),
        ("{A},{B},Both", "a row needs one address"),
        ("{A},Ops,mainnet", 'head the right one "label"'),
        ("{A}," + "x" * 61, "at most 60"),
        ("nothing here", "no row with both"),
        ("address\n{A}\n{B}", "no row with both"),
    ],
)
def test_what_is_unclear_is_named(text, why):
    with pytest.raises(UsageError, match=why):
        read(text)


def test_an_address_book_names_an_address_on_each_chain_apart():
    read("address,name,chainId\n{A},Here,0x1\n{A},There,8453\n{B},Anywhere,\n")
    chains = {chain.name: chain for chain in known_chains()}
    assert read_labels([Path("labels.csv")], [chains["ethereum"]]) == {
        ALICE: "Here",
        BOB: "Anywhere",
    }
    assert read_labels([Path("labels.csv")], [chains["base"]]) == {ALICE: "There", BOB: "Anywhere"}


def test_a_json_book_gives_its_names():
    assert read('{{"{A}": "Alice"}}') == {ALICE: "Alice"}
    assert read('[{{\n"address": "{a}",\n"name": "Alice"\n}}, "{B}"]') == {ALICE: "Alice"}


def test_a_chain_is_never_taken_for_the_label():
    assert read("address,chainId,who\n{A},1,Zoe\u0308\n") == {ALICE: "Zoë"}
    with pytest.raises(UsageError, match="no row with both"):
        read("address,chainId\n{A},1\n")


def test_a_file_with_only_its_heading_has_no_labels():
    assert read("address,label\n") == read("") == {}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named(encoding):
    with pytest.raises(UsageError, match="not UTF-8"):
        read("{A},Zoë\n", encoding)


@settings(suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from([ALICE, BOB, *',;\t"\n', "label"]) | st.text(max_size=4), max_size=12)
)
def test_any_file_gives_labels_or_a_clear_error(pieces):
    Path("labels.csv").write_text("".join(pieces), encoding="utf-8")
    try:
        labels = read_labels([Path("labels.csv")])
    except UsageError as error:
        assert "labels.csv" in str(error)
    else:
        assert labels.keys() <= {ALICE, BOB} and all(
            label.isprintable() for label in labels.values()
        )

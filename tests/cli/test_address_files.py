import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from blockcite.evm.chains import known_chains
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID, DUSD, POOL, SWAP_TX
from blockcite.runtime.errors import UsageError
from blockcite.session.lists import on_chain, read_list
from tests.support.crowd import addresses
from tests.support.forked import blockcite
from tests.support.terminal import on_terminal

A, B, C = ALICE, BOB, POOL
CHAINS = {chain.name: chain for chain in known_chains()}
OTHER_TX = "0x" + "ab" * 32


def read(content, chain="ethereum"):
    """The targets, the labels, and the lines that were named."""
    Path("list.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    found = read_list(Path("list.csv"))
    targets, labels = on_chain(found, CHAINS[chain])
    named = sorted({line for lines in found.skipped.values() for line in lines})
    return [target.value for target in targets], labels, named


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n\n{B}\n{C}",
        f"# friends\r{A}  Alice\r{B} # Bob\r{C}",
        f"{A}, {B}\n{C}",
        f"\ufeffAddress,Label\r\n{A},Alice\r\n,\r\n{B},Bob\r\n{C},\r\n",
        f'My wallets\n\nlabel;ADDRESS;sum\n"A; b";{A};1,5\nBob;{B};2\n;{C}\nTotal;;3,5\n',
        f"Holders of {DUSD}\nwallet\ttoken\n{A}\t{DUSD}\n{B}\t{DUSD}\n{C}\t\n",
        f"label,address\nA\tb,{A}\nA &amp; b,{B}\nSmith, John,{C}\n",
        f"address\n{A}\naddress\n{B}\n{C}",
        f"名称,地址\n甲,{A}\n乙,{B}\n丙,{C}".encode("gbk"),
        f"Team\n{A}\n{B}\n\nWallet\n{C}\n",
        f"{A}\naddress,label\n{B},Bob\n{C},Pool",
        f"address,label\n{A},Alice\n{B},Bob\n\nname,since,wallet\nPool,2020,{C}\n",
        f"label,address\nAlice,{A}\n{B}\n{C},Pool\n",
        f"Alice,{A}\n{B}\nPool,{C}\n",
        f"Alice\n{A}\nBob\n{B}\nPool\n{C}",
        f"Crypto.com,{A}\nbob.eth,{B}\nPool,{C}",
        f"Export from etherscan.com\n- {A}\n2. {B}\n* `{C}`",
        f"| name | address |\n|---|---|\n| a | {A} |\n| b | {B} |\n| c | {C} |",
        f"{A}，{B}，{C}",
        f"地址：{A}、{B}；{C}。",
        f"{A}、{B}、{C}".encode("gbk"),
        f"address\n{A},{B}\n{C}",
        json.dumps([A, B, C]),
        json.dumps([A, B, C], indent=2),
        str([A, B, C]),
        json.dumps([{"address": each, "token": DUSD} for each in (A, B, C)], indent=1),
        "\n".join(json.dumps({"address": each}) for each in (A, B, C)),
        f'address\tmeta\n{A}\t{{"tag": "cex"}}\n{B}\t\n{C}\t',
        f"{A},1E+18\n{B},2.5E+18\n{C},0",
        f"address,network fee\n{A},137\n{B},0.2\n{C},3",
        json.dumps({"team": [A, B], "Pool": C}),
        json.dumps({A: "Alice", B: {"name": "Bob"}, C: None}),
    ],
    ids=range(32),
)
def test_a_list_reads_the_same_however_it_was_saved(content):
    assert read(content)[0] == [A, B, C]


@pytest.mark.parametrize("between", [" ", ",", ", ", ";", "\t", "，", "、"])
def test_one_line_can_hold_the_whole_list(between):
    assert read(between.join(many := addresses(4000)))[0] == many


@pytest.mark.parametrize("name", ["pay.example.xyz", "alice.eth", "alice.cb.id"])
def test_a_name_on_the_first_line_is_an_entry(name):
    assert read(f"{name}\n{A}")[0] == read(f"ens,address\n{name}\n,{A}")[0] == [name, A]


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (f"Team\n{A}\nUSDC\nwallets.csv", [1, 3, 4]),
        (f"{A}\n# {B}\n# a remark", [2]),
        (f"Holders of {DUSD}\nwallet,token\n{A},{DUSD}\n\nn/a,{DUSD}", [1, 3, 5]),
        (f'{{"a": "{B}",\n"a": "{A}"}}', [1]),
        (f'[{{"address": "{A}",\n"owner": "{B}"}}]', [2]),
    ],
    ids=range(5),
)
def test_what_is_not_read_is_named_by_its_line(content, lines):
    targets, _, named = read(content)
    assert (targets, named) == ([A], lines)


@pytest.mark.parametrize(
    "heading",
    [
        '"Transaction Hash","Blockno","From","To","ContractAddress","Method"',
        "Txhash,Blockno,From,To,ContractAddress,Method",
        "TxHash,BlockNumber,FromAddress,ToAddress,ContractAddress,Type",
    ],
)
def test_an_explorers_export_means_its_transactions(heading):
    rows = [f"{tx},16,{A},{B},,0xa9059cbb" for tx in (SWAP_TX, OTHER_TX)]
    assert read("\n".join([heading, *rows]))[0] == [SWAP_TX, OTHER_TX]


@pytest.mark.parametrize(
    "content",
    [
        f"address,name,chainId\n{A},Alice,1\n{B},Bob,8453\n",
        f"Chain ID;Name;Address\n0x1;Alice;{A}\n0x2105;Bob;{B}\n",
        f"network,label,wallet\nEthereum Mainnet,Alice,{A}\nBase,Bob,{B}\nSolana,Sol,{'So1' * 14}",
        f"address,name,chain\n{A},Alice,eip155:1\n{B},Bob,8453.0\n",
        f"address name chainId\n{A} Alice 1\n{B} Bob 8453\n",
        f"address   chain   name\n{A}   eth   Alice\n{B}   base   Bob\n",
        f"Ethereum\nAlice,{A}\n\nBase wallets:\nBob,{B}\n",
        json.dumps(
            [
                {"address": A, "name": "Alice", "chainId": 1},
                {"address": B, "name": "Bob", "chainId": "8453"},
            ]
        ),
        f"Network: Ethereum\nTeam\nAlice,{A}\n\n# chain id = 0x2105\nBob,{B}\n",
        f"Chain,Ethereum\nname,address\nAlice,{A}\n\nChain:,Base\nname,address\nBob,{B}\n",
        f"```json\n{json.dumps({'1': {A: 'Alice'}, '8453': {B: 'Bob'}}, indent=1)}\n```\n",
        f'address,name,Chains\n{A},Alice,"eth, zora"\n{B},Bob,Base / Scroll\n',
        f"Address,Private Name Tag,Platform\n{A},Alice,Ethereum (ERC20)\n{B},Bob,Base\n",
        f"Wallet,Address,Chain (ID)\nAlice,{A},1\nBob,{B},8453\n",
        f"|**Name**|**Address**|**Chain**|\n|-|-|-|\n|Alice|{A}|ERC20|\n|Bob|{B}|Base|",
        f"Ethereum Main Network\n----\nAlice {A}\nBase\n# hot\nTeam\n{B} # Bob",
        json.dumps([["address", "name", "chainId"], [A, "Alice", 1], [B, "Bob", 8453]]),
        json.dumps({"networks": {"ethereumMainnet": {"Alice": A}, "base": {"Bob": B}}}),
        json.dumps(
            [
                {"address": A, "name": "Alice", "network": {"name": "x", "chainId": 1}},
                {"address": B, "name": "Bob", "chains": ["eip155:8453", "eip155:56"]},
            ]
        ),
        json.dumps({"data": {"addressBook": {"1": {A: "Alice"}, "8453": {B: "Bob"}}}}),
        json.dumps({"0x1": {A: {"name": "Alice"}}, "0x2105": {B: {"address": B, "name": "Bob"}}}),
    ],
    ids=range(21),
)
def test_an_address_book_is_read_for_one_chain_with_its_names(content):
    on_ethereum, on_base = read(content), read(content, "base")
    assert on_ethereum[:2] == ([A], {A: "Alice"}) and on_base[:2] == ([B], {B: "Bob"})
    assert on_ethereum[2] and on_base[2]
    with pytest.raises(
        UsageError, match=r"nothing for op\..* is on base, not on op; give --chain base"
    ):
        read(content, "op")


@pytest.mark.parametrize(
    "content",
    [
        f"{A},Alice,1\n{B},Bob,8453",
        f"{A} (Ethereum)\n{B} (Base)",
        f"ethereum: {A}\nbase: {B}",
        f"Treasury (Ethereum): {A}\nOps (Base): {B}",
    ],
    ids=range(4),
)
def test_a_chain_is_noticed_with_no_heading(content):
    assert (read(content)[0], read(content, "base")[0]) == ([A], [B])


def test_a_json_key_may_be_the_entry():
    book = {"alice.eth": "Alice", B: {"address": B, "name": "Bob"}}
    assert read(json.dumps(book, indent=1)) == (["alice.eth", B], {B: "Bob"}, [])


def test_an_amount_is_no_label():
    assert read(f"{A} 5 ETH\nOps (old): {B}\naddress: {C}")[1] == {B: "Ops (old)"}
    assert read(f"{A},1E+18\n1inch,{B}\nWallet,{C}")[1] == {B: "1inch", C: "Wallet"}


def test_a_label_is_kept_as_a_keyboard_types_it():
    assert read(f"{A},Zoe\u0308")[1] == {A: "Zoë"}


@pytest.mark.parametrize("content", [f"{A},1\n{B},10", f"{A},5,ETH\n{B},2,ETH"], ids=range(2))
def test_an_amount_or_its_unit_is_no_chain(content):
    assert read(content, "base")[0] == [A, B]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"from,to\n{A},{B}\n", "line 2: addresses are in columns 1 and 2"),
        (f"{A}\n".encode("utf-16"), "UTF-8"),
        (f'{A},"Alice\n{B},Bob\n', "quotation mark"),
        (f"{A} {B[:30]}", "line 1: .* has 28 hex digits"),
        (f"{A}\nO{B[1:]}", "line 2"),
        (f"{A}\n0x80fA…9004", "line 2: .* shortened"),
        (f"{A}\nbase:{B}", "line 2: .* is on base"),
        (f'[{{"address": "{A}", "chainId": 1,}}]', "not JSON"),
        (f'// ours\n[{{\n"address": "{A}",\n"chainId": 8453\n}}]', "not JSON: .* line 1"),
        (f"- address: {A}\n  chainId: 8453\n", "line 2: it is not clear which addresses"),
        (f"- chain: eth\n  address: {A}\n- address: {B}\n  chain: base", "line 4: it is not clear"),
        ("x" * 10_000_001, "larger"),
        ("," * 500_000, "cells"),
        ("[" * 50_000 + "{}" + "]" * 50_000, "nested"),
    ],
    ids=range(14),
)
def test_an_unclear_list_says_why(content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content)


PIECES = [
    *(A, B, C, SWAP_TX),
    *("address", "label", "chain", "hash", "Team", "base", "# ", "a.eth", "chain:"),
]
PIECES += [*',,,;\t"\n\n\n\r\0 、:[]']
JSON = st.recursive(
    st.sampled_from([A, B, C, "Team", 1, None]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(PIECES[:9]), inner),
    max_leaves=8,
)


@settings(suppress_health_check=list(HealthCheck), max_examples=1000)
@given(
    st.lists(st.sampled_from(PIECES)).map("".join) | JSON.map(lambda v: json.dumps([v], indent=1))
)
def test_every_address_is_read_or_its_line_is_named(content):
    with suppress(UsageError):
        targets, _, named = read(content)
        for number, line in enumerate(io.StringIO(content, newline=None), 1):
            for address in (each for each in (A, B, C) if each in line):
                assert address in " ".join(targets) or number in named


def test_a_book_names_its_entries_in_the_output_and_says_what_it_left():
    Path("book.csv").write_text(f"address,name,chainId\n{A},Payroll,{CHAIN_ID}\n{B},Bob,8453\n")
    command = "profile", "--from", "book.csv", "--chain", "demo"
    done = blockcite(*command)
    assert done.returncode == 0 and f"Your labels\n  {A}  Payroll\n\n" in done.stdout
    assert f"{B} is " not in done.stdout and f"Payroll ({A})" in on_terminal(*command)
    assert done.stderr.endswith(
        "line 3: not read: it is on base, not on demo; give --chain base.\n"
    )


@pytest.mark.parametrize("text", [f"{A}，{B}", f"{A}, {B}", json.dumps([A, B])])
def test_an_argument_may_be_a_list(text):
    report = json.loads(blockcite("profile", text, "--chain", "demo", "--json").stdout)
    assert report["recipe"]["targets"] == [A, B]


def test_a_broken_entry_is_named_by_its_line():
    Path("list.csv").write_text(f"address\n{ALICE}\n7.36E+47\n")
    done = blockcite("profile", "--from", "list.csv", "--chain", "demo")
    assert done.returncode == 2
    assert "list.csv, line 3: 7.36E+47 is what a spreadsheet made" in done.stderr


def test_a_list_gets_one_pin_and_cells_that_stay_text(anvil):
    holder, other = anvil.accounts[1:3]
    token = anvil.token('=HYPERLINK("http://evil")', "@SUM(1)\n+2", 18)
    anvil.send(token, "mint(address,uint256)", holder, 10**18 + 1)
    Path("list.txt").write_text(f"{holder}\neip155:31337:{other}\n{holder.lower()}\n")
    done = blockcite(
        "profile", "--from", "list.txt", "--rpc", anvil.url, "--csv", "--out", "r.json"
    )
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert {row["block"] for row in rows} == {str(anvil.head), ""}
    assert {"'1.000000000000000001", "'@SUM(1)\\n+2"} <= {row["value"] for row in rows}
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    assert json.loads(Path("r.json").read_text())["question"] == f"What is {holder}, {other}?"


def test_a_name_with_any_ending_is_read_where_there_is_ens_and_named_where_there_is_none():
    content = f"{A},J.Smith\nalice.art\n{B},treasury.main\n"
    assert read(content)[0] == [A, "alice.art", B]
    assert read(content)[1] == {A: "J.Smith", B: "treasury.main"}
    targets, _, named = read(content, "base")
    assert targets == [A, B] and 2 in named

import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from blockcite.local.demo_addresses import ALICE, BOB, DUSD
from blockcite.runtime.errors import UsageError
from blockcite.session.lists import read_list
from tests.support.product import blockcite


def entries(content):
    Path("list.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [entry.text for entry in read_list(Path("list.csv")).entries]


@pytest.mark.parametrize(
    "content",
    [
        f"{ALICE}\n\n{BOB}",
        f"# friends\r{ALICE}  Alice\r{BOB} # Bob\r",
        f"{ALICE}, {BOB}",
        f"\ufeffAddress,Label\r\n{ALICE},Alice\r\n,\r\n{BOB},Bob\r\n",
        f'My wallets\n\nlabel;ADDRESS;sum\n"A; b";{ALICE};1,5\nBob;{BOB};2\nTotal;;3,5\n',
        f"Holders of {DUSD}\nwallet\ttoken\n{ALICE}\t{DUSD}\n{BOB}\t{DUSD}\n",
        f"label,address\nA\tb,{ALICE}\nBob,{BOB}\n",
        f"label,address\nA &amp; b,{ALICE}\nBob,{BOB}\n",
        f"address\n{ALICE}\naddress\n{BOB}\n",
        f"名称,地址\n甲,{ALICE}\n乙,{BOB}\n".encode("gbk"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(content):
    assert entries(content) == [ALICE, BOB]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"from,to\n{ALICE},{BOB}\n", "columns 1 and 2"),
        (f"{ALICE}\n".encode("utf-16"), "UTF-8"),
        (f'{ALICE},"Alice\n{BOB},Bob\n', "quotation mark"),
        ("x" * 10_000_001, "larger"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unclear_list_says_why(content, cause):
    with pytest.raises(UsageError, match=cause):
        entries(content)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([ALICE, "address", *',;\t"\n\r\0 x'])).map("".join))
def test_any_file_is_read_or_refused(content):
    with suppress(UsageError):
        assert all(entries(content))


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

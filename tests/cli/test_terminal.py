"""What a person at a terminal sees, and that a pipe still gets every line."""

import csv
import io
import re
from pathlib import Path

from blockcite.local.demo_addresses import ALICE, BOB, DGOLD, FAKE_DUSD, POOL
from tests.support.product import blockcite
from tests.support.terminal import on_terminal, without_styles

PROFILE = "profile", ALICE, "--chain", "demo"
EXACT = "4.249921153944111822"


def test_a_profile_is_the_answer_then_tables_with_each_address_whole_once():
    Path("blockcite.toml").write_text('labels = "labels.csv"')
    Path("labels.csv").write_text(f"address,label\n{BOB},[red]Bob[/red]\n")
    screen = without_styles(on_terminal(*PROFILE, columns=110))
    headings = re.findall(
        r"(?m)^(Conclusion|Holdings|Approvals|Transfers|Unknown|Evidence)\b", screen
    )
    assert headings == ["Conclusion", "Holdings", "Approvals", "Transfers", "Unknown"]
    assert [screen.count(each) for each in (ALICE, BOB, POOL, FAKE_DUSD)] == [1, 1, 1, 1]
    assert "≈4.2499 ETH, 1,250 DUSD" in screen and EXACT not in screen
    assert "5,000,000 unlisted-1" in screen and "units of token" not in screen
    assert re.search(r"2026-02-16 +13 +to +\[red\]Bob\[/red\] +175.5 DUSD", screen)
    assert not re.search(r"(?m) $", screen)


def test_the_evidence_flag_prints_what_a_pipe_gets():
    piped = blockcite(*PROFILE).stdout
    assert without_styles(on_terminal(*PROFILE, "--evidence")) == piped
    assert f"{ALICE} holds {EXACT} ETH\n" in piped


def test_progress_is_one_line_that_is_gone_at_the_end():
    written = on_terminal(*PROFILE, with_stderr=True)
    progress = written[: written.index("Conclusion")]
    assert "get_erc20_balance" in progress and progress.count("\n") == 1
    assert "\x1b[1A\x1b[2K" in progress[progress.index("\n") :]
    assert blockcite(*PROFILE).stderr.count("\n") > 5


def test_the_demo_tells_its_story_on_one_screen():
    screen = without_styles(on_terminal("demo", columns=80))
    lines = screen.splitlines()
    assert len(lines) <= 23 and max(map(len, lines)) <= 80
    assert (screen.count("Verified"), screen.count("FAILED")) == (2, 1)
    assert "imitates a trusted token" in screen and "1,250 DUSD" in screen


def test_a_verdict_is_its_headline_and_what_went_wrong():
    blockcite(*PROFILE, "--out", "r.json")
    assert re.fullmatch(r"Verified \(holds: \d+\)\.\n", on_terminal("verify", "r.json"))


def test_sql_prints_a_table_or_csv_in_whole_tokens():
    blockcite("sync", "--address", ALICE, "--from-block", 0, "--chain", "demo")
    query = "SELECT token, sum(raw_amount) AS total FROM transfers GROUP BY 1 ORDER BY 2"
    table = without_styles(on_terminal("sql", query, "--chain", "demo"))
    assert re.search(r" 2,901 +DUSD\n", table) and re.search(r" ≈0.12456 +DGOLD\n", table)
    assert table == blockcite("sql", query, "--chain", "demo", "--table").stdout
    rows = list(csv.reader(io.StringIO(blockcite("sql", query, "--chain", "demo", "--csv").stdout)))
    assert (
        rows[0] == ["token", "total", "unit"] and [DGOLD, "'0.124562905391662256", "DGOLD"] in rows
    )


def test_sql_gives_every_row_in_whole_tokens_however_many_become_facts():
    blockcite("sync", "--address", ALICE, "--from-block", 0, "--chain", "demo")
    query = "SELECT a.* FROM transfers a, transfers b"
    assert blockcite("sql", query, "--chain", "demo", "--csv", "rows.csv").returncode == 0
    rows = list(csv.DictReader(io.StringIO(Path("rows.csv").read_text("utf-8-sig"))))
    assert len(rows) == 81 and sum(row["amount"] == "25.5" for row in rows) == 9

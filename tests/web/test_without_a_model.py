"""Over plain HTTP, with no model: pasted text, forged files, settings and the audit log."""

import asyncio
import html
import json
import re
import sqlite3
from contextlib import closing

import pytest
import requests

from blockcite.cli.main import main
from blockcite.local.demo_addresses import ALICE, BOB, CHAIN_ID
from blockcite.report.conclusion import template_parts, text_in
from blockcite.report.schema import Report
from blockcite.report.shown import as_shown
from blockcite.runtime import Gate, Task
from blockcite.runtime.audit import AuditLog
from blockcite.runtime.write_log import OpenWrite
from blockcite.tools.todo.create_todo import todo_tool
from tests.web.forms import ask, post, until
from tests.web.served import served


@pytest.fixture(scope="module")
def url(state):
    with served(state, "--chain", "demo") as url:
        yield url


@pytest.fixture(scope="module")
def proven(url):
    page = until(post(url + "start", chain=CHAIN_ID, text=ALICE, prove="on"), 'id="conclusion"')
    return requests.get(page.url + "/report.json").text


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", "", markup)).split())


def headline(page):
    return re.search(r'id="verdict" class="state (\w*)">\s*<strong>(.*?)<', page.text).groups()


def upload(url, report, **form):
    text = report if isinstance(report, str) else json.dumps(report)
    return until(post(url + "upload", {"report": text}, **form), 'id="verdict"')


def check(page, **form):
    return until(post(page.url + "/verify", **form), 'id="verdict"')


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        (" ".join(re.findall("0x....|....", ALICE)), [ALICE]),
        (f"What is {ALICE}?", [ALICE]),
        (f"{ALICE}是什么？", [ALICE]),
        (f"What is {' '.join(re.findall('0x....|....', ALICE))}?", [ALICE]),
        (f"Show {BOB}'s tokens!", [BOB]),
        (f"{ALICE} and {BOB}", [ALICE, BOB]),
        (f"Alice,{ALICE}", [ALICE]),
        (f"• {ALICE}\r\n• {BOB}\r\n", [ALICE, BOB]),
    ],
)
def test_pasted_text_is_read_as_the_command_line_reads_it(url, capsys, text, meant):
    page = until(ask(url, text), 'id="conclusion"')
    assert requests.get(page.url + "/report.json").json()["recipe"]["targets"] == meant
    assert ("not its words" in page.text) == bool(re.search("What|什么|Show", text))
    assert (
        f'<h1 class="question" lang="en">What is {"Alice (" * text.startswith("Alice")}<code>'
        in page.text
    )
    assert main(["profile", text, "--chain", "demo", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["recipe"]["targets"] == meant


@pytest.mark.parametrize(
    ("form", "why"),
    [
        ({"text": "How rich is she?"}, "a question needs a model"),
        ({"text": f"{ALICE}\n{BOB[:-2]}"}, "the text, line 2"),
        ({"text": f"base:{ALICE}"}, 'choose base under "Chain"'),
        ({"kind": "statement"}, "say under From"),
        ({"kind": "statement", "since": "3/4/2026"}, '"From" is no block number'),
        ({"kind": "statement", "since": "0", "until": "99"}, '"Through" 99 is after'),
        ({"kind": "statement", "since": "0", "timezone": "Mars"}, "no time zone is called"),
        ({"kind": "trace"}, "say under From"),
        ({"kind": "trace", "since": "0", "hops": "9"}, "1 to 8 hops"),
    ],
)
def test_advice_names_the_pages_own_fields(url, form, why):
    page = post(url + "start", **{"chain": CHAIN_ID, "text": ALICE} | form)
    page = page if page.status_code == 400 else until(page, "Try again")
    assert why in words(page.text) and not re.search(r"\s--[a-z]", words(page.text))


def test_a_failed_check_stands_and_goes_with_every_saved_copy(url, proven):
    fields = json.loads(proven)
    total = next(line for line in fields["evidence"] if line["shown"] == "425.5 DUSD")
    assert total["proof"] == "unproven"
    total |= {"value": "925.5", "shown": "925.5 DUSD"}
    forged = as_shown(Report.model_validate(fields))
    conclusion = "".join(map(text_in, template_parts(forged)))
    report = forged.model_copy(update={"conclusion": conclusion}).to_json()
    assert headline(upload(url, report, offline="on"))[0] == "open"  # no proof covers a total

    page = check(upload(url, report), offline="on")
    assert headline(page) == ("failed", "Failed") and "Proofs hold" not in page.text
    assert re.search(rf'<s>\s*<a[^>]+"#{total["id"]}"', page.text)
    assert re.search(rf'{page.url[-16:]}">.*?Failed', requests.get(url).text, re.S)
    copy = requests.get(page.url + "/report.html")
    assert headline(copy) == ("failed", "Failed") and "<s>" in copy.text
    ticket = requests.get(page.url + "/report.md").text
    assert "### Failed" in ticket and re.search(r"925\.5 DUSD.*contradicted.*Found: 425", ticket)


def test_a_period_has_the_blocks_at_both_its_ends_and_a_forged_row_has_no_balance(url):
    form = {"kind": "statement", "since": "13", "until": "13", "text": f"{ALICE} {BOB}"}
    page = until(post(url + "start", chain=CHAIN_ID, **form), 'id="conclusion"')
    assert "-175.5" in page.text and "+175.5" in page.text
    charts = page.text.count("<figure")
    filtered = requests.get(page.url, {"of": BOB, "way": "out"}).text
    assert ">-175.5<" in filtered and ">+175.5<" not in filtered

    report = requests.get(page.url + "/report.json").json()
    rows = (line for line in report["evidence"] if line["measure"]["id"] == "movement")
    next(line for line in rows if line["value"] == "175.5").update(value="75.5", shown="75.5 DUSD")
    page = upload(url, report)
    assert headline(page)[0] == "failed" and page.text.count("<figure") == charts - 1
    for copy in ("", "/report.html", "/report.md", "/report.csv"):
        assert not re.search("1,?324.5", requests.get(page.url + copy).text)  # 1,400 less 75.5
    assert '"failed"' in requests.get(page.url + "/report.csv").text


def test_a_false_mark_of_proof_is_found_unasked(url, proven):
    report = json.loads(proven) | {"proofs": None}
    assert headline(upload(url, report)) == ("failed", "Failed")
    assert headline(upload(url, report, offline="on")) == ("open", "Not fully checked")


@pytest.mark.parametrize("fields", [["conclusion"], ["conclusion", "template"]])
def test_an_edited_sentence_is_marked_with_the_true_one(url, proven, fields):
    report = json.loads(proven)
    dollars = next(line["id"] for line in report["evidence"] if line["shown"] == "1250 DUSD")
    for field in fields:
        report[field] = re.sub(rf"1250 DUSD|\{{{dollars}\}}", "9250 DUSD", report[field])
    page = upload(url, report)
    for text in (page.text, requests.get(page.url + "/report.html").text):
        ((false, true),) = re.findall(
            r'<p class="false">(.*?)</p>\s*<p class="true">(.*?)</p>', text, re.S
        )
        assert "9250 DUSD" in words(false) and re.search("1,?250 DUSD", words(true))
        assert "ordinary account" not in false + true
    assert re.search(r"Edited:\*\* It holds.*9250", requests.get(page.url + "/report.md").text)


def test_a_trusted_hash_anchors_the_proofs(url, proven):
    page = upload(url, proven, offline="on")
    assert headline(page) == ("open", "Proofs hold, block hashes not checked")
    assert "64 hex digits" in post(page.url + "/verify", trust="0x12").text
    assert headline(check(page, trust="0x" + "12" * 32)) == ("failed", "Failed")
    assert headline(check(page, offline="on")) == ("failed", "Failed")
    true = json.loads(proven)["pins"][0]["block_hash"]
    assert headline(check(page, trust=f" {true.upper()} ")) == ("passed", "Verified")


def test_what_outlives_the_server(tmp_path, demo_cache, anvil, proven):
    (home := tmp_path / "own").mkdir()
    (home / "cache").symlink_to(demo_cache)
    keyed = f"{anvil.url}/?key=SECRET-KEY-123"
    with served(home, "--chain", "demo") as url:
        forged = upload(url, proven.replace("1250", "9250"), offline="on").url.removeprefix(url)
        honest = upload(url, proven).url.removeprefix(url)
        assert "Treasury" in post(url + "settings/labels", labels=f"{BOB}\tTreasury").text
        page = post(url + "settings/endpoint", url=keyed)
        assert "local (127.0.0.1" in page.text and "SECRET" not in page.text
        assert not [x for x in home.rglob("*") if x.is_file() and b"SECRET" in x.read_bytes()]
        post(url + "settings/endpoint", url=keyed, keep="on")
    (file,) = home.glob(f"reports/*/{honest[-16:]}.json")
    file.write_text(file.read_text("utf-8").replace("1250", "9250"), "utf-8")
    with served(home, "--chain", "demo") as url:
        page = requests.get(url + forged)
        assert headline(page) == ("failed", "Failed") and "Treasury" in page.text
        assert headline(requests.get(url + honest)) == ("", "Not verified")
        assert ">local</option>" in requests.get(url).text
        post(url + "settings/endpoint", remove=31337)
        assert ">local</option>" not in requests.get(url).text


@pytest.mark.parametrize(
    ("path", "form", "why"),
    [
        ("endpoint", {"url": "ws://127.0.0.1"}, "starts with http"),
        ("labels", {"labels": f"{BOB[:-1]},Bob"}, "the text, line 1"),
        ("labels", {"labels": f"{BOB},Bob\n{ALICE}"}, "line 2 gives no label"),
        ("labels", {"labels": "Bob"}, "address and its label"),
    ],
)
def test_a_bad_setting_is_explained_and_kept(url, path, form, why):
    page = post(f"{url}settings/{path}", **form)
    assert page.status_code == 400 and why in page.text and next(iter(form.values())) in page.text


def numbers(url, **query):
    page = requests.get(url + "audit", query)
    return [int(n) for n in re.findall(r'class="muted" href="[^"]+number=(\d+)"', page.text)]


def test_the_audit_log_is_searched_by_words_dates_and_number(url, state):
    wanted = "0x00000000000000000000000000000000DeadBeef"

    async def fill():
        with closing(AuditLog(state / "audit.db")) as log:
            first = log.head()[0] + 1
            odd = {"arguments": {"holder": wanted, "note": "金库"}, "time": "2020-05-06T23:59:30Z"}
            await log.append({"tool": "x", "status": "ok"} | odd)
            await asyncio.gather(*(log.append({"tool": "x", "status": "ok"}) for _ in range(3500)))
            return first

    seq = asyncio.run(fill())
    for text in (wanted.lower(), "0x000000…Beef", "金库 holder"):
        assert numbers(url, text=text) == [seq]
    assert numbers(url, since="6 May 2020", until="2020-05-06") == [seq]
    assert numbers(url, until="2020-05-06 23:59") == [seq]
    assert numbers(url, until="2020-05-05") == []
    assert numbers(url, number=seq)[0] == numbers(url, text=f"#{seq}")[0] == seq
    assert "No record has the number" in requests.get(url + "audit?number=99999999").text
    assert "is ambiguous" in requests.get(url + "audit?since=3/4/2026").text


def test_a_call_that_waits_is_not_shown_as_denied_and_a_cut_off_write_is_settled(url, state):
    async def call():
        with closing(Gate([todo_tool(state)], state)) as gate:
            gate.actions.write_log.begin(OpenWrite("ab12", "create_todo", {}), "key", "task")
            await gate.call(
                Task(agent="cron"), "create_todo", {"task_title": "x", "priority": "low"}
            )

    asyncio.run(call())
    assert len(numbers(url, agent="cron", status="waiting")) == 2
    assert numbers(url, agent="cron", status="denied") == []
    assert "It did not happen" in requests.get(url + "approvals").text
    assert "It did not happen" not in post(url + "writes/ab12", happened="no").text
    assert len(numbers(url, status="did_not_happen")) == 1


@pytest.mark.parametrize(
    "body",
    [
        '{"seq": "x"}',
        '{"status": [1], "time": {}, "task": "\\ud800", "agent": 5, "arguments": NaN}',
        '{"time": "2026-01-01T00:00:00", "tool": null, "\\ud800": 1}',
        '{"arguments": ' + "[" * 2000 + "]" * 2000 + "}",
        "[]",
    ],
    ids=len,
)
def test_an_edited_record_is_shown_and_linked_to(url, state, proven, body):
    with closing(sqlite3.connect(state / "audit.db")) as db, db:
        db.execute("UPDATE records SET body = ? WHERE seq = 2", [body])
    page = requests.get(url + "audit?check=on&since=2001-01-01&before=52")
    link = re.search(r'/(audit\?[^"]+)">Go to record 2<', page.text)[1]
    page = requests.get(url + html.unescape(link))
    assert (
        re.search(r'<tr class="false">\s*<td><a[^>]+>2<', page.text)
        and "<details open>" in page.text
    )

"""A long list gives one ordinary report, which is made and checked a part at a time."""

import json
from pathlib import Path

import pytest

import blockcite as api
from blockcite.local.demo_addresses import ALICE, BOB, SWAP_TX
from blockcite.report.parts import InParts, saved
from blockcite.report.parts.saved import open_report
from blockcite.report.render.text import report_text
from blockcite.report.schema import load_report
from blockcite.runtime.errors import UsageError
from blockcite.session import jobs
from tests.support.crowd import addresses, give_tokens
from tests.support.forked import blockcite
from tests.support.measured import measured
from tests.support.product import within

TARGETS = [ALICE, *addresses(40), SWAP_TX, BOB]


@pytest.fixture(scope="module")
def long_text(tmp_path_factory, demo_cache):
    home = tmp_path_factory.mktemp("home")
    (home / "cache").symlink_to(demo_cache)
    flags = "--chain", "demo", "--prove", "--since", 12, "--json"
    return blockcite("profile", *TARGETS, *flags, BLOCKCITE_HOME=str(home)).stdout


@pytest.fixture(params=["whole", "from its file"])
def verdict(request, monkeypatch):
    """The verdict on some fields, as a small file is read, and as a large one is."""
    if request.param != "whole":
        monkeypatch.setattr(saved, "MAX_BYTES", 1000)

    def check(fields, **options):
        Path("r.json").write_text(json.dumps(fields, sort_keys=True), encoding="utf-8-sig")
        report = open_report("r.json")
        return within(lambda s: jobs.verify(s, s.task("verify"), report, **options), chain="demo")

    return check


def test_it_is_one_report_as_any_other(long_text):
    Path("r.json").write_text(long_text)
    report = load_report("r.json")
    assert (report.format, report.recipe.targets, len(report.parts)) == (2, TARGETS, 3)
    assert report.to_json() == long_text == "".join(InParts.of(report).to_json())
    assert [line.split()[0] for line in report.conclusion.splitlines()[:41]] == TARGETS[:41]
    assert report_text(report).count("Pinned") == 1
    page = blockcite("report", "r.json", "--format", "markdown").stdout
    assert all(target in page for target in TARGETS) and "not what its evidence prints" not in page
    assert blockcite("verify", "r.json").stdout.count("\nVerified") == 1


def test_a_short_list_has_no_index():
    assert "parts" not in json.loads(
        blockcite("profile", ALICE, "--chain", "demo", "--json").stdout
    )


def test_it_verifies_online_and_offline(long_text, verdict):
    fields = json.loads(long_text)
    pin = fields["pins"][0]["block_hash"]
    online = verdict(fields)
    assert online.is_rebuilt
    for found in (online, verdict(fields, offline=True, trusted_hashes=[pin])):
        assert found.ok
        ids = [finding.id for finding in found.findings if finding.id.startswith("f")]
        assert ids == [line["id"] for line in fields["evidence"]]


def _reword(fields):
    for key in ("template", "conclusion"):
        fields[key] += "\nAll of them are safe."


def _hide_the_last_part(fields):
    fields["parts"].pop()
    fields["evidence"][-1]["value"] = "7"


FORGERIES = {
    "a value": lambda r: r["evidence"][-20].update(value="7"),
    "a dropped line": lambda r: r["evidence"].pop(-20),
    "a dropped target": lambda r: r["recipe"]["targets"].pop(),
    "an added sentence": _reword,
    "the question": lambda r: r.update(question="Which of these are safe?"),
    "a dropped unknown": lambda r: r["unknown"].pop(),
    "an added unknown": lambda r: r["unknown"].append("Nothing else matters."),
    "an added finding": lambda r: r["findings"].append({"text": "Safe.", "facts": ["f1"]}),
    "a false index": _hide_the_last_part,
    "a date": lambda r: r["pins"][0]["times"].update({"12": "2020-01-01T00:00:00Z"}),
}


@pytest.mark.parametrize("forge", FORGERIES.values(), ids=FORGERIES)
def test_a_forgery_fails_in_any_part(long_text, verdict, forge):
    forge(fields := json.loads(long_text))
    assert verdict(fields).exit_code == 1


def test_a_line_cannot_take_the_id_of_one_in_another_part(long_text, verdict):
    fields = json.loads(long_text)
    fields["evidence"][-1]["id"] = "f1"
    with pytest.raises(UsageError, match="damaged"):
        verdict(fields)


def test_a_wrong_pin_ends_the_check(long_text, verdict):
    fields = json.loads(long_text)
    fields["pins"][0]["block_hash"] = "0x" + "1" * 64
    found = verdict(fields)
    assert found.exit_code == 1 and "all after part 1 of 3" in found.notes[-1]


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (lambda text: text[:-100], "cut short"),
        (lambda text: text.replace('"parts"', '"other"'), "larger than a report may be"),
        (lambda text: text.replace('"inputs": []', f'"inputs": {[{}] * 5000}', 1), "more than any"),
        (lambda text: "[" * 5000, "more than any"),
    ],
)
def test_a_large_file_that_is_no_long_profile_is_refused(long_text, monkeypatch, damage, why):
    monkeypatch.setattr(saved, "MAX_BYTES", 1000)
    Path("r.json").write_text(damage(long_text))
    with pytest.raises(UsageError, match=why):
        open_report("r.json")


def test_python_gets_the_whole_report():
    with api.connect("demo") as chain:
        report = chain.profile(*TARGETS)
        assert report.recipe.targets == TARGETS and chain.verify(report).is_rebuilt
        assert len(report.rows()) == len(report.evidence) > 3 * len(TARGETS)
        with pytest.raises(UsageError, match="takes 10,000 targets"):
            chain.profile(*addresses(10_001))


def test_rates_are_waited_for_and_a_ration_is_not():
    Path("blockcite.toml").write_text(
        "roles.default.rates.get_holdings = { calls = 2, seconds = 0.5 }"
    )
    made = blockcite("profile", *addresses(6), "--chain", "demo", "--out", "r.json", "--strict")
    assert (
        made.returncode == 0 and "waiting, as get_holdings allows 2 calls in 0.5 s" in made.stderr
    )
    checked = blockcite("verify", "r.json")
    assert "\nVerified (" in checked.stdout and "Not checked" not in checked.stdout
    Path("blockcite.toml").write_text(
        "roles.default.rates.get_holdings = { calls = 2, seconds = 9000 }"
    )
    rationed = blockcite("profile", *addresses(6), "--chain", "demo", "--strict")
    assert rationed.returncode == 3 and "allows 2 calls in 9000 s" in rationed.stdout


def test_25_addresses_of_200_tokens_lose_none_and_verify(anvil):
    give_tokens(anvil, holders := addresses(25), 200)
    made = measured("profile", *holders, "--rpc", anvil.url, "--out", "r.json", "--csv", "r.csv")
    assert made.returncode == 0 and "20 of 25 read" in made.stderr and made.peak < 450
    lines = json.loads(Path("r.json").read_text())["evidence"]
    held = [(x["subject"], x["value"]) for x in lines if x["tool"] == "get_erc20_balance"]
    assert sorted(held) == sorted([(h, str(n + 1)) for n, h in enumerate(holders)] * 200)
    assert Path("r.csv").read_text().count('"get_erc20_balance"') == 5000
    checked = measured("verify", "r.json", "--rpc", anvil.url, "--json")
    assert json.loads(checked.stdout)["headline"].startswith("Verified")

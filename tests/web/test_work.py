"""An analyst's jobs in Chromium: a wallet, a token, a statement and a trace."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

from blockcite.local import demo_addresses as demo
from tests.support.economy import Economy
from tests.web.pages import is_no_wider_than_the_screen, look_up, saved
from tests.web.served import served
from tests.worth.test_control import governed
from tests.worth.test_market import listed
from tests.worth.test_profiles import investor

PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def world(anvil, state):
    economy = Economy(anvil)
    made = {
        "wallet": investor(economy).address,
        "governed": governed(economy)[0],
        "trap": listed(economy, "sales")[0].address,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(state)
        economy.save_settings()
    return made


@pytest.fixture(scope="module")
def url(state, world):
    with served(state, "--chain", "demo-full") as url:
        yield url


@pytest.fixture
def local(visit, url, anvil):
    """A page that has been given anvil's endpoint."""
    page = visit(url + "settings")
    page.get_by_label("The endpoint's URL").fill(anvil.url)
    page.get_by_role("button", name="Add the endpoint").click()
    expect(page.locator("#endpoints")).to_contain_text("until this page is stopped")
    page.goto(url)
    return page


def both(visit, page):
    """The served page, and then its saved copy on a phone."""
    yield page
    yield (copy := visit(saved(page, "HTML").as_uri(), viewport=PHONE))
    assert is_no_wider_than_the_screen(copy)


def box(locator):
    return locator.first.bounding_box()


def test_a_wallet_has_its_total_its_bars_and_its_approvals(visit, local, world):
    look_up(local, world["wallet"], "local")
    lines = local.request.get(local.url + "/report.json").json()["evidence"]
    worth = next(line for line in lines if line["measure"]["id"] == "worth")
    for page in both(visit, local):
        expect(page.locator(".total a")).to_have_attribute("href", f"#{worth['id']}")
        expect(page.locator(".total")).to_contain_text(f"{float(worth['value']):,.2f} USD")
        bars = page.locator(".worth tr")
        expect(bars.first).to_contain_text("WETH supplied to Aave V3 200,000 USD")
        expect(debt := page.locator(".worth .debt")).to_contain_text("debt to Aave V3")
        share = box(debt.locator("rect"))["width"] / box(bars.locator("rect"))["width"]
        assert share == pytest.approx(90_100 / 200_000, abs=0.01)
        expect(page.locator(".approvals tr", has_text="Permit2").first).to_contain_text("unlimited")


def test_a_token_has_a_picture_of_its_control_its_holders_and_its_sell_test(
    visit, local, world, url
):
    look_up(local, world["governed"], "local")
    for page in both(visit, local):
        chain = [page.locator(".node", has_text=text) for text in ("contract", "timelock", "Safe")]
        lefts = [box(node)["x"] for node in (page.locator(".node.start"), *chain)]
        assert lefts == sorted(set(lefts))
        expect(chain[1]).to_contain_text("2 days")
        expect(page.locator(".label", has_text="signer")).to_have_count(3)
        page.locator(".graph").get_by_role("link", name="upgrading").click()
        expect(page.locator(".drawer:target")).to_contain_text("can upgrade it")
        page.get_by_role("link", name="Close").click()
    local.goto(url)
    look_up(local, world["trap"], "local")
    expect(local.locator(".sell-test.failed")).to_contain_text("Blocked")
    expect(local.locator(".holders tbody tr").last).to_contain_text(re.compile("pool.*40%", re.S))


def test_a_statement_is_dated_charted_sorted_filtered_and_saved(visit):
    page = visit()
    page.get_by_role("radio", name="Statement").check()
    page.locator("#order .picker").first.fill("2026-02-01")
    look_up(page, demo.ALICE)
    dollars = page.locator(".totals tr", has_text="DUSD")
    expect(dollars.locator("td")).to_have_text(
        ["DUSD", "1,650", "25.5", "425.5", "", "1,250", "reconciled"]
    )
    chart = page.locator("figure.balance", has_text="DUSD")
    heights = [dot.bounding_box()["y"] for dot in chart.locator("circle").all()]
    assert heights[0] < heights[2] < heights[1]  # 1,400, then 1,224.5, then 1,250
    chart.locator("circle").nth(1).click()
    expect(page.locator(".drawer:target")).to_contain_text("sent 175.5 DUSD")
    page.keyboard.press("Escape")

    amounts = page.locator(".ledger td.amount:visible")
    page.select_option("[name=asset]", label="DUSD")
    page.get_by_role("button", name="Filter").click()
    expect(amounts).to_have_text(["-250", "-175.5", "+25.5"])
    for _ in range(2):
        with page.expect_navigation():
            page.locator(".ledger").get_by_role("link", name="Amount").click()
    expect(amounts).to_have_text(["+25.5", "-175.5", "-250"])
    page.get_by_label("Address, label, hash or amount").fill(demo.BOB.lower())
    page.select_option("[name=way]", label="Out")
    page.get_by_role("button", name="Filter").click()
    expect(amounts).to_have_text(["-175.5"])

    table = saved(page, "CSV").read_text("utf-8-sig")
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["asset"] == "DUSD"]
    assert [row["balance"] for row in rows] == ["1400", "1224.5", "1250"]
    copy = visit(saved(page, "HTML").as_uri(), java_script_enabled=False, viewport=PHONE)
    for choice in ("DUSD", "Out", "Newest first"):
        copy.get_by_role("radio", name=choice, exact=True).check()
    expect(copy.locator(".ledger td.amount:visible")).to_have_text(["-175.5", "-250"])
    assert saved(copy, "CSV").read_text("utf-8-sig") == table

    page.get_by_label("Through (date or block)").fill("2026-02-12")
    page.get_by_role("button", name="Show that period").click()
    expect(dollars.locator("td").nth(5)).to_have_text("1,400")


def test_a_trace_reads_from_left_to_right_and_is_followed_further(visit, url):
    page = visit()
    page.get_by_role("radio", name="Trace").check()
    page.select_option("[name=hops]", "2")
    look_up(page, demo.THEFT_TX)
    parent = page.url

    def node(address):
        return page.locator(f'.node[title="{address}"]')

    way = (demo.CAROL, demo.THIEF, demo.ROUTER, demo.SPLITTER, demo.MULE)
    lefts = [box(node(address))["x"] for address in way]
    assert lefts == sorted(set(lefts))
    expect(node(demo.EXCHANGE)).to_have_count(0)
    expect(node(demo.SPLITTER)).not_to_contain_text("Follow further")  # it kept nothing
    page.locator(".graph").get_by_role("link", name="0.87 ETH").click()
    expect(page.locator(".drawer:target")).to_contain_text(demo.SPLIT_TX)
    page.keyboard.press("Escape")

    page.get_by_text("Label addresses").click()
    page.get_by_label("An address and its label").fill(f"<b>Exchange;{demo.EXCHANGE.lower()}")
    page.get_by_role("button", name="Add the labels").click()
    node(demo.MULE).get_by_role("link", name="Follow further").click()
    expect(node(demo.EXCHANGE)).to_contain_text("<b>Exchange labelled by you")
    expect(page.locator(".label")).to_contain_text(["1.2 ETH"])
    page.get_by_role("button", name="Verify").click()
    expect(page.locator("#verdict.passed")).to_be_visible()
    page.locator("#parent a").click()
    expect(page).to_have_url(parent)
    page.goto(url)
    expect(page.locator("#reports li").first).to_contain_text("Trace Complete Verified follow-up")


def test_any_address_opens_its_profile_at_the_same_block(visit):
    page = visit()
    look_up(page, demo.ALICE, kind="Statement", since="0", until="14")
    opened = []
    for _ in range(2):
        page.locator(".ledger").get_by_role("link", name=demo.BOB[:8]).first.click()
        expect(page.locator("h1")).to_have_text(f"What is {demo.BOB}?")
        expect(page.locator(".meta strong")).to_contain_text("block 14")
        opened.append(page.url)
        page.go_back()
    assert opened[0] == opened[1]
    bare = page.locator("main code:not(a *, h1 *, .fields *, .calls *)").all_text_contents()
    assert not [text for text in bare if re.fullmatch("0x[0-9a-fA-F]{40}", text)]

"""The page in real Chromium, against the demo chain and against hostile tokens on a real node."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from blockcite.local.demo_addresses import ALICE, BOB
from tests.web.served import served

NAMES = [
    ('<img src=x onerror="alert(1)">', "</bdi><script>alert(2)</script>"),
    ('" onfocus=alert(3) autofocus="', "\u202eCDSU"),
    ("Visit https://claim.example now", "W" * 250),
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def url(state, anvil):
    with served(state, "--rpc", anvil.url) as url:
        yield url


@pytest.fixture
def visit(browser, url):
    """Opens pages. No dialog, error, policy violation or request to elsewhere may follow."""
    contexts, faults = [], []
    ours = ("/".join(url.split("/")[:4]), "file:")

    def opened(place=url, **options):
        contexts.append(browser.new_context(**{"locale": "en-GB"} | options))
        page = contexts[-1].new_page()
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda x: "status of 400" in x.text or faults.append(x.text))
        page.on("request", lambda x: x.url.startswith(ours) or faults.append(x.url))
        page.goto(place)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


def look_up(page, address, chain="demo"):
    page.select_option("[name=chain]", label=chain)
    page.fill("input[name=text]", address)
    page.press("input[name=text]", "Enter")
    page.wait_for_selector("#conclusion")


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    download.value.save_as(path := Path(download.value.suggested_filename).absolute())
    return path


def is_no_wider_than_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_from_an_address_to_a_verified_report(visit):
    page = visit()
    page.get_by_label("Add proofs").check()
    look_up(page, ALICE.lower())
    expect(page.locator("#verdict")).to_contain_text("Not verified")
    expect(page.locator("#unknown")).to_contain_text("Plain transfers of the native coin")
    page.get_by_role("button", name="Check proofs offline").click()
    expect(page.locator("#verdict.open")).to_contain_text("block hashes not checked")
    page.get_by_role("button", name="Verify").click()
    expect(page.locator("#verdict.passed")).to_contain_text("Verified")

    value, drawer = page.locator("#conclusion a", has_text="1,250 DUSD"), page.locator(":target")
    value.press("Enter")
    expect(drawer).to_be_focused()
    for text in ("get_erc20_balance", "block 16", "confirmed", f"{ALICE} --block 16"):
        expect(drawer).to_contain_text(text)
    page.keyboard.press("Escape")
    expect(drawer).to_have_count(0)
    expect(value).to_be_focused()

    forged = re.sub(r"\b1250\b", "9250", saved(page, "JSON").read_text("utf-8"))
    page.get_by_role("link", name="Research").click()
    files = page.evaluate_handle(
        """(text) => {
            const dragged = new DataTransfer();
            dragged.items.add(new File([text], "report.json"));
            return dragged;
        }""",
        forged,
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": files})
    expect(page.locator("#verdict.failed")).to_contain_text("its value differs")
    expect(page.locator("#conclusion s")).to_have_text("9,250 DUSD")
    expect(page.locator("#verdict")).to_contain_text("This report came from a file")


def test_hostile_token_names_stay_text(visit, anvil):
    victim, other = anvil.accounts[1:3]
    for name, symbol in NAMES:
        anvil.send(anvil.token(name, symbol, 18), "mint(address,uint256)", victim, 10**18)
    page = visit(viewport={"width": 360, "height": 740})
    look_up(page, victim, "local")
    # The saved page is opened with scripts on, to see that none would run.
    for each in (page, visit(saved(page, "HTML").as_uri(), viewport=page.viewport_size)):
        holdings = each.locator(".account")
        shown = holdings.locator(".stranger").all_inner_texts()
        assert '"</bdi><script>alert(2)</script>"' in shown and '"\\u202eCDSU"' in shown
        assert '"<img src=x onerror=\\"alert(1)\\">"' in shown
        for flag in ("holds markup", "hidden characters", "holds a link"):
            expect(holdings).to_contain_text(flag)
        assert each.locator("main :is(img, script, [onfocus], a[href*=example])").count() == 0
        assert is_no_wider_than_the_screen(each)

    pinned = page.locator(".meta strong").inner_text()
    anvil.rpc("anvil_mine")
    page.get_by_label("Look up another address").fill(other)
    page.get_by_role("button", name="Follow up").click()
    expect(page.locator("h1")).to_contain_text(other)
    expect(page.locator(".meta strong")).to_have_text(pinned)


def test_it_all_works_without_scripts(visit):
    page = visit(java_script_enabled=False)
    look_up(page, ALICE)
    alone = visit(saved(page, "HTML").as_uri(), java_script_enabled=False)
    drawer = alone.locator(".drawer:visible")
    expect(drawer).to_have_count(0)  # so its style passed its own policy
    alone.locator(".flow a", has_text="175.5 DUSD").click()
    expect(drawer).to_contain_text(f"{ALICE} sent 175.5 DUSD to {BOB}")
    drawer.get_by_role("link", name="Close").click()
    expect(drawer).to_have_count(0)


def test_chinese_and_dark_on_a_phone(visit, url):
    page = visit(locale="zh-CN", color_scheme="dark", viewport={"width": 360, "height": 740})
    page.fill("input[name=text]", "它有多少？")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("a question needs a model")
    look_up(page, BOB)
    expect(page.locator("#conclusion")).to_contain_text("它持有")
    expect(page.locator(".transfers")).to_contain_text("转入")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")
    for path in ("", "approvals", "lab", "audit"):
        page.goto(url + path)
        assert is_no_wider_than_the_screen(page), path
    page.get_by_role("button", name="English").click()
    expect(page.locator("h1")).to_have_text("Audit log")

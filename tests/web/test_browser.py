"""The page in real Chromium, against the demo chain and against hostile tokens on a real node."""

import re

import pytest
from playwright.sync_api import expect

from blockcite.local.demo_addresses import ALICE, BOB
from blockcite.report.schema import MAX_BYTES
from tests.web.pages import drop, is_no_wider_than_the_screen, look_up, paste, saved
from tests.web.served import served

NAMES = [
    ('<img src=x onerror="alert(1)">', "</bdi><script>alert(2)</script>"),
    ('" onfocus=alert(3) autofocus="', "\u202eCDSU"),
    ("Visit https://claim.example now", "W" * 250),
]


@pytest.fixture(scope="module")
def url(state, anvil):
    with served(state, "--rpc", anvil.url) as url:
        yield url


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
    drop(page, forged)
    expect(page.locator("#verdict.failed")).to_contain_text("its value differs")
    expect(page.locator("#conclusion s")).to_have_text("9,250 DUSD")
    expect(page.locator("#verdict")).to_contain_text("This report came from a file")
    expect(page.locator("#verdict")).to_contain_text("By its proofs alone")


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
    expect(page.get_by_role("alert")).to_contain_text("提问需要模型")
    look_up(page, BOB)
    expect(page.locator("#conclusion")).to_contain_text("它持有")
    expect(page.locator(".transfers")).to_contain_text("转入")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 24)")
    expect(page.locator("#evidence")).to_contain_text("疑似指令")
    assert not re.search(r"\[[a-z_, ]+\]", page.locator("#evidence").inner_text())
    for path in ("", "approvals", "lab", "settings", "audit"):
        page.goto(url + path)
        assert is_no_wider_than_the_screen(page), path
    page.get_by_role("button", name="English").click()
    expect(page.locator("h1")).to_have_text("Audit log")


def test_the_drawer_keeps_the_focus_and_adds_no_step_to_back(visit, url):
    page = visit()
    look_up(page, ALICE)
    steps, values = page.evaluate("history.length"), page.locator("#conclusion a.cite")
    for value in (values.nth(0), values.nth(1)):
        value.press("Enter")
        for key in ["Tab"] * 4 + ["Shift+Tab"] * 6:
            page.keyboard.press(key)
            assert page.evaluate("document.activeElement.closest('.drawer:target') !== null")
        page.keyboard.press("Escape")
    assert page.evaluate("history.length") == steps
    page.go_back()
    expect(page).to_have_url(url)


def test_a_change_of_language_keeps_the_input_the_filter_and_the_page(visit, url):
    page = visit()
    page.get_by_role("radio", name="Statement").check()
    page.fill("#order [name=since]", "1 March 2026")
    paste(page.locator("#order [name=text]"), f"Alice\t{ALICE}\nBob\t{BOB}")
    page.get_by_role("button", name="中文").click()
    expect(page.get_by_role("radio", name="对账单")).to_be_checked()
    expect(page.locator("#order textarea")).to_have_value(f"Alice\t{ALICE}\nBob\t{BOB}")
    expect(page.locator("#order [name=since]")).to_have_value("1 March 2026")

    page.goto(place := f"{url}audit?text={ALICE}&before=9")
    page.get_by_role("button", name="English").click()
    expect(page.locator("h1")).to_have_text("Audit log")
    assert page.url == place

    page = visit(java_script_enabled=False)
    page.fill("#order [name=text]", ALICE[:-1])
    page.keyboard.press("Enter")
    page.get_by_role("button", name="中文").click()
    expect(page.get_by_label("地址、交易哈希")).to_have_value(ALICE[:-1])


def test_paper_shows_the_verdict_the_tools_and_the_reasons(visit):
    page = visit()
    page.get_by_label("Add proofs").check()
    look_up(page, ALICE)
    proven, unproven = (page.locator(f"#conclusion .cite{x}").first for x in ("", ".no-proof"))
    looks = "value => getComputedStyle(value).color + getComputedStyle(value).textDecorationStyle"
    assert proven.evaluate(looks) != unproven.evaluate(looks)
    lines = page.request.get(page.url + "/report.json").json()["evidence"]
    reason = next(line["unproven_because"] for line in lines if line["proof"] == "unproven")
    for each in (page, visit(saved(page, "HTML").as_uri())):
        each.emulate_media(media="print")
        assert "Not verified" in each.locator("#verdict").inner_text()
        printed = each.locator("#evidence").inner_text()
        assert reason in printed and "get_erc20_balance" in printed
        assert "inspect_address" in each.locator("details:has(.calls)").inner_text()


def test_a_long_list_has_a_short_heading(visit, anvil):
    addresses = [f"0x{0xABC000 + n:040x}" for n in range(6)]
    page = visit(viewport={"width": 360, "height": 740})
    look_up(page, "\n".join(f"• {each}" for each in addresses), "local")
    expect(page.locator("h1")).to_have_text("What are these 6 addresses?")
    page.get_by_text("The whole question").click()
    expect(page.locator(".whole code")).to_have_count(6)


def test_a_picture_or_a_huge_file_is_refused_in_plain_words(visit):
    page = visit()
    drop(page, "\x89PNG\r\n\x1a\n")
    expect(page.get_by_role("alert")).to_contain_text("so it is no report")
    drop(page, "{", times=MAX_BYTES + 1)
    expect(page.locator("#too-large")).to_be_visible()
    expect(page.locator("#too-large")).to_contain_text("larger than the page takes, 50 MB")

"""Take docs/screenshot.png anew. It needs Chromium.

.venv/bin/python -m scripts.screenshot
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.web.served import chromium, served

TARGET = Path(__file__).parents[1] / "docs" / "screenshot.png"


def main():
    with (
        TemporaryDirectory() as home,
        served(home, "--chain", "demo") as url,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1280, "height": 730}, locale="en-GB")
        page.goto(url)
        page.get_by_role("button", name="a holder").click()
        page.locator("#verdict").get_by_role("button", name="Verify").click()
        page.locator("#verdict.passed").wait_for()
        page.locator("#conclusion").get_by_role("link", name="1,250 DUSD").click()
        page.screenshot(path=TARGET)


if __name__ == "__main__":
    main()

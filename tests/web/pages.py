"""What a person does on the pages, in a browser."""

from pathlib import Path

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def order(page, text, chain="demo", kind=None, **fields):
    """Fills in the first page's form, and sends it."""
    page.select_option("[name=chain]", label=chain)
    if kind:
        page.get_by_role("radio", name=kind).check()
    for name, value in fields.items():
        page.fill(f"#order [name={name}]", value)
    if "\n" in text:
        paste(page.locator("#order [name=text]"), text)
        page.get_by_role("button", name="Look it up").click()
    else:
        page.fill("#order [name=text]", text)
        page.press("#order [name=text]", "Enter")


def look_up(page, text, chain="demo", kind=None, **fields):
    order(page, text, chain, kind, **fields)
    page.wait_for_selector("#conclusion")


def paste(field, text):
    field.evaluate(
        """(field, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
        }""",
        text,
    )


def drop(page, text, times=1):
    page.wait_for_selector(".drop")
    page.wait_for_load_state()
    files = page.evaluate_handle(
        """([text, times]) => {
            const dragged = new DataTransfer();
            dragged.items.add(new File([text.repeat(times)], "report.json"));
            return dragged;
        }""",
        [text, times],
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": files})


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    download.value.save_as(path := Path(download.value.suggested_filename).absolute())
    return path


def is_no_wider_than_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]

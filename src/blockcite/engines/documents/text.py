"""From a document's bytes to its title and text, one reader for each kind of file."""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

MAX_CHARACTERS = 2_000_000
MAX_TEXT_BYTES = 6_000_000
"""These are parsed in our own process, where nothing could stop a slow one."""
PDF_SECONDS = 10
"""Of processor time, so that a busy machine condemns no file."""

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.{0,4000}?)\n---[ \t]*\n", re.S)
_UNSEEN = {"script", "style", "template", "title"}
_INLINE = re.compile(r"a|abbr|b|cite|code|em|font|i|kbd|mark|q|s|small|span|strong|time|u|wbr")
_MARKS = {"sup": "^", "sub": "_", "td": " | ", "th": " | "}


class Unreadable(Exception):
    """Why a file gives no text, in our words only."""


@dataclass(frozen=True)
class Document:
    text: str
    title: str = ""
    date: str = ""
    """Whatever the document states as its date."""


def read_document(suffix: str, content: bytes) -> Document:
    """Raises `Unreadable`, or `TimeoutError` where a later try may succeed."""
    document = READERS[suffix](content)
    if len(document.text) > MAX_CHARACTERS:
        raise Unreadable(f"it has more than {MAX_CHARACTERS:,} characters; split it")
    return document


def _plain(content: bytes) -> Document:
    if len(content) > MAX_TEXT_BYTES:
        raise Unreadable(f"it is larger than {MAX_TEXT_BYTES // 10**6} MB; split it")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Unreadable("it is not UTF-8 text; save it as UTF-8")
    return Document(re.sub(r"\r\n?", "\n", text))


def _markdown(content: bytes) -> Document:
    text = _plain(content).text
    front = _FRONT_MATTER.match(text.lstrip())
    pairs = re.findall(r"^(title|date):(.*)", front[1] if front else "", re.M)
    stated = {key: value.strip(" \t\"'") for key, value in pairs}
    # A comment in a block of code is no heading.
    heading = re.search(r"^ {0,3}#{1,6}[ \t](.+)", text.partition("```")[0], re.M)
    title = stated.get("title") or (heading[1].strip(" #") if heading else "")
    return Document(text, title, stated.get("date", ""))


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.text: list[str] = []
        self.title, self.date, self._unseen = "", "", ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        if tag == "meta" and given.get("name") == "date":
            self.date = given.get("content") or ""
        if tag in _UNSEEN:
            self._unseen = self._unseen or tag
        elif not _INLINE.fullmatch(tag):
            self.text.append(_MARKS.get(tag, "\n"))

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = ""
        elif not (_INLINE.fullmatch(tag) or tag in _MARKS):
            self.text.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.text.append(re.sub(r"\s+", " ", data))
        elif self._unseen == "title":
            self.title = self.title or data


def _html(content: bytes) -> Document:
    page = _Page()
    try:
        # Not closed: what is left is an unfinished tag, over which `close` takes quadratic time.
        page.feed(_plain(content).text + " <br>")
    except (AssertionError, ValueError):  # a malformed declaration, or an endless number
        raise Unreadable("it is damaged HTML") from None
    lines = (" ".join(line.split()) for line in "".join(page.text).split("\n"))
    return Document("\n".join(filter(None, lines)), page.title, page.date)


def _pdf(content: bytes) -> Document:
    worker = str(Path(__file__).with_name("pdf_worker.py"))
    command = [sys.executable, "-P", worker, str(PDF_SECONDS), str(MAX_CHARACTERS)]
    try:
        done = subprocess.run(command, input=content, capture_output=True, timeout=3 * PDF_SECONDS)
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    if done.returncode < 0:
        raise Unreadable(f"it takes more than {PDF_SECONDS} s to read; split it")
    if done.returncode:
        raise Unreadable("it is a damaged, encrypted or oversized PDF")
    document = Document(**json.loads(done.stdout))
    if not document.text.strip():
        raise Unreadable("it is a PDF with no text, such as a scan")
    return document


READERS: dict[str, Callable[[bytes], Document]] = {
    ".md": _markdown,
    ".markdown": _markdown,
    ".txt": _plain,
    ".html": _html,
    ".htm": _html,
    ".pdf": _pdf,
}

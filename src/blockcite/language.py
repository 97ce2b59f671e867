"""The sentences that code writes, in the asker's language.

English templates stand in the code; the files in `locales/zh/` map each to Chinese. Errors and a
verifier's reasons are English for programs and terminals, and `locales/*/messages/` words them for
the web page.
"""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Literal, Self

Language = Literal["en", "zh"]
Say = Callable[..., str]
"""`say` with its language chosen: it takes a template, and the template's values by name."""

_LOCALES = Path(__file__).with_name("locales")


class Phrase(str):
    """An English message that keeps its template and values, so that `for_page` can reword it."""

    template: str
    values: dict[str, object]

    def __new__(cls, template: str, /, **values: object) -> Self:
        phrase = super().__new__(cls, template.format_map(values))
        phrase.template, phrase.values = template, values
        return phrase

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, object]]:
        return (self.template,), self.values

    def __str__(self) -> Self:
        """So that `str(error)` is still a phrase."""
        return self


def joined(separator: str, messages: Iterable[str]) -> Phrase:
    """`separator.join(messages)`, of which `for_page` can still reword each part."""
    parts = {f"part{number}": message for number, message in enumerate(messages)}
    template = "{separator}".join(f"{{{name}}}" for name in parts)
    return Phrase(template, separator=separator, **parts)


def for_page(language: Language, message: str) -> str:
    """In that language, and naming the page's own controls where a terminal's names a flag."""
    known = page_messages(language)
    if not isinstance(message, Phrase):
        return known.get(message, message)
    values = {
        name: for_page(language, str(value)) if isinstance(value, str | Exception) else value
        for name, value in message.values.items()
    }
    return known.get(message.template, message.template).format_map(values)


def language_of(text: str) -> Language:
    return "zh" if re.search(r"[\u4e00-\u9fff]", text) else "en"


def say(language: Language, template: str, /, **values: object) -> str:
    """Translate and fill a template. `{value}` stays open unless given: a fact fills it."""
    return filled(language, template, values)


def filled(language: Language, template: str, values: dict[str, object]) -> str:
    """As `say`. It may add to `values`."""
    if language != "en":
        template = translations(language).get(template, template)
    values.setdefault("value", "{value}")
    return template.format_map(values)


def speaker(language: Language) -> Say:
    return partial(say, language)


def format1_speaker(language: Language) -> Say:
    """Says each template as reports of format 1 had it, however it is worded today."""
    frozen = format1_wording(language)

    def speak(template: str, /, **values: object) -> str:
        if template in frozen:
            return frozen[template].format_map({"value": "{value}", **values})
        return speaker(language)(template, **values)

    return speak


def add_translations(language: Language, table: Mapping[str, str]) -> None:
    """Translate the templates of your own tools. One that has a translation keeps it."""
    known = translations(language)
    known |= {template: text for template, text in table.items() if template not in known}


@cache
def translations(language: Language) -> dict[str, str]:
    return _merged(_LOCALES / language)


@cache
def page_messages(language: Language) -> dict[str, str]:
    return _merged(_LOCALES / language / "messages")


def _merged(folder: Path) -> dict[str, str]:
    merged: dict[str, str] = {}
    for path in sorted(folder.glob("*.toml")):
        merged |= tomllib.loads(path.read_text(encoding="utf-8"))
    return merged


@cache
def format1_wording(language: Language) -> dict[str, str]:
    return tomllib.loads((_LOCALES / "format1" / f"{language}.toml").read_text(encoding="utf-8"))


def listed(language: Language, items: Iterable[str]) -> str:
    return ("、" if language == "zh" else ", ").join(items)

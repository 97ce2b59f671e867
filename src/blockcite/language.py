"""The sentences that code writes, in the asker's language.

English templates stand in the code; the files in `locales/zh/` map each to Chinese.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

Language = Literal["en", "zh"]


def language_of(text: str) -> Language:
    return "zh" if re.search(r"[\u4e00-\u9fff]", text) else "en"


def say(language: Language, template: str, /, **values: object) -> str:
    """Translate and fill a template. `{value}` stays open unless given: a fact fills it."""
    if language != "en":
        template = translations(language).get(template, template)
    return template.format_map({"value": "{value}", **values})


@cache
def translations(language: Language) -> dict[str, str]:
    merged: dict[str, str] = {}
    for path in sorted((Path(__file__).with_name("locales") / language).glob("*.toml")):
        merged |= tomllib.loads(path.read_text(encoding="utf-8"))
    return merged

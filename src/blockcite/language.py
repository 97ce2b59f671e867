"""The sentences that code writes, in the asker's language.

English templates stand in the code; `locales/zh.toml` maps each to Chinese.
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
    path = Path(__file__).with_name("locales") / f"{language}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))

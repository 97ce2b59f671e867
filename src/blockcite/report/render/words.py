"""The words around a report and on the web page. Unlike a report's own, none is ever verified."""

import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path

from blockcite.evm.flags import Flag
from blockcite.language import Language
from blockcite.measures.cast import Take
from blockcite.report.schema.verdict import Headline, Outcome

Words = Callable[..., str]


@cache
def page_translations(language: Language) -> dict[str, str]:
    path = Path(__file__).parents[2] / "locales" / language / "pages" / "words.toml"
    return {} if language == "en" else tomllib.loads(path.read_text(encoding="utf-8"))


def words(language: Language) -> Words:
    """Called `t` wherever it is used, which is how the tests find what needs translating."""
    known = page_translations(language)
    return lambda template, /, **values: known.get(template, template).format_map(values)


def flag_words(t: Words) -> dict[str, str]:
    return {
        Flag.IMITATES_KNOWN_SYMBOL: t("imitates a trusted token"),
        Flag.LOOK_ALIKE_ADDRESS: t("look-alike address"),
        Flag.ZERO_VALUE: t("moves nothing"),
        Flag.UNLIMITED: t("unlimited"),
        Flag.FORGED: t("forged: it moved no balance"),
        Flag.UNRECONCILED: t("in no total"),
        Flag.MIXED: t("mixed with other funds"),
        "reads_like_instruction": t("reads like an instruction"),
        "link": t("holds a link"),
        "markup": t("holds markup"),
        "non_ascii": t("not ASCII"),
        "hidden_characters": t("hidden characters"),
        "invalid_encoding": t("invalid encoding"),
        "truncated": t("cut short"),
    }


def outcome_words(t: Words) -> dict[Outcome, str]:
    return {
        Outcome.HOLDS: t("confirmed"),
        Outcome.PROVEN: t("proven"),
        Outcome.UNPROVEN: t("unproven"),
        Outcome.DIFFERS: t("contradicted"),
        Outcome.REORG: t("lost in a reorg"),
        Outcome.UNCHECKED: t("not checked"),
    }


def headline_words(t: Words) -> dict[Headline, tuple[str, str]]:
    """Each with its look on the page. Only what is wholly checked is green."""
    return {
        Headline.VERIFIED: ("passed", t("Verified")),
        Headline.EVIDENCE_ONLY: ("open", t("Evidence verified; the wording is not checked")),
        Headline.NOTHING: ("open", t("Nothing to verify")),
        Headline.NOT_FULLY_CHECKED: ("open", t("Not fully checked")),
        Headline.FAILED: ("failed", t("Failed")),
    }


def cast_hints(t: Words) -> dict[Take, str]:
    """Where the value is in what `cast` prints."""
    return {
        Take.SECOND: t("Take the second value."),
        Take.FIRST: t("Take the first value."),
        Take.SUM: t("Add up the data of the logs."),
        Take.COUNT: t("Count the distinct logs that have three topics."),
        Take.SLOT: t("This reads the EIP-1967 slot. Other kinds of proxy keep it elsewhere."),
        Take.POSITION: t("Take the value at the position in square brackets, counted from zero."),
        Take.LOGS: t("Count the logs."),
        Take.SOURCE: t("This prints what the value was worked out from."),
    }

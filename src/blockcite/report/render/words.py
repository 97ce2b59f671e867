"""The words around a report and on the web page. Unlike a report's own, none is ever verified."""

import tomllib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import get_args

from blockcite.evm.flags import LOOK_ALIKE_SYMBOL, Flag
from blockcite.language import Language, for_page
from blockcite.measures.cast import Take
from blockcite.report.schema.verdict import Headline, Outcome
from blockcite.runtime import Status

Words = Callable[..., str]
Said = dict[Language, str]
"""A message that is kept, for a page that may be read in either language."""


def said(message: str) -> Said:
    return {language: for_page(language, message) for language in get_args(Language)}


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
        LOOK_ALIKE_SYMBOL: t("imitates a trusted token"),
        Flag.LOOK_ALIKE_ADDRESS: t("look-alike address"),
        Flag.ZERO_VALUE: t("moves nothing"),
        Flag.UNLIMITED: t("unlimited"),
        Flag.FORGED: t("forged: it moved no balance"),
        Flag.UNRECONCILED: t("in no total"),
        Flag.MIXED: t("mixed with other funds"),
        Flag.NO_CONTRACT: t("no contract is there"),
        Flag.NOT_A_TOKEN: t("not a token"),
        Flag.LIST_DECIMALS_DIFFER: t("the list gives other decimals"),
        Flag.LIST_SYMBOL_DIFFERS: t("the list gives another symbol"),
        "reads_like_instruction": t("reads like an instruction"),
        "link": t("holds a link"),
        "markup": t("holds markup"),
        "non_ascii": t("not ASCII"),
        "hidden_characters": t("hidden characters"),
        "invalid_encoding": t("invalid encoding"),
        "truncated": t("cut short"),
    }


def remark_words(t: Words) -> dict[str, str]:
    """The flags that warn of nothing."""
    return {
        Flag.INTERNAL: t("internal"),
        Flag.SELF_TRANSFER: t("to itself"),
        Flag.TRACED: t("by a trace"),
        Flag.FROM_BALANCE: t("by the balance"),
        Flag.REVOKED: t("revoked"),
    }


def flags_in_words(t: Words, flags: Iterable[str]) -> str:
    """Warnings come first, behind their sign."""
    warnings, remarks, flags = flag_words(t), remark_words(t), list(flags)
    warned = ", ".join(warnings.get(flag, flag) for flag in flags if flag not in remarks)
    return ", ".join([f"⚠ {warned}"] * bool(warned) + [remarks[f] for f in flags if f in remarks])


def status_words(t: Words) -> dict[str, str]:
    """Of a call, and of the audit log's other records."""
    return {
        Status.OK: t("ok"),
        Status.EMPTY: t("empty"),
        Status.INVALID_ARGUMENT: t("malformed"),
        Status.NOT_FOUND: t("not found"),
        Status.DENIED: t("denied"),
        Status.UNAVAILABLE: t("unavailable"),
        Status.UNKNOWN_OUTCOME: t("outcome unknown"),
        "request": t("requested"),
        "waiting": t("waiting"),
        "approved": t("approved"),
        "happened": t("happened"),
        "did_not_happen": t("did not happen"),
        "corrupt": t("damaged"),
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


def truth_words(t: Words) -> dict[bool, str]:
    """What stands before the lines of an edited conclusion."""
    return {False: t("Edited:"), True: t("It should read:")}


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

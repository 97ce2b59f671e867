"""The answer check: a planner may point at values, may not write them, and may not misstate them.

`figures` has the rules on numbers and addresses, `names` that on names and links, and `sense` those
on what a sentence says. `binding` first reads an answer as it was meant.
"""

from collections.abc import Iterable, Mapping

from blockcite.language import Say
from blockcite.report.check.context import Context
from blockcite.report.check.figures import UNIT_AFTER, figure_problems, typed_numbers
from blockcite.report.check.layout import PLACEHOLDER, Edit, cells_of, edited, split_sentences
from blockcite.report.check.names import name_problems


def problems(text: str, context: Context) -> list[str]:
    """Why a tidied text may not be shown, in words for the model. Empty if it may."""
    return figure_problems(text, context) + sense_problems(text, context)


def sense_problems(text: str, context: Context) -> list[str]:
    found = [problem for _, problem in _sense_by_sentence(text, context)]
    return list(dict.fromkeys([*name_problems(text, context), *found]))


def _sense_by_sentence(text: str, context: Context) -> list[tuple[int, str]]:
    # Its many patterns are slow to compile, and a playbook's report needs none of them.
    from blockcite.report.check.sense import assertion_problems, value_problems
    from blockcite.report.check.sense.mentions import sentences_in

    return [
        (index, problem)
        for index, sentence in sentences_in(text, context)
        for problem in (*value_problems(sentence), *assertion_problems(sentence))
    ]


def sound_sentences(text: str, context: Context) -> tuple[str, int]:
    """What is left of a text without its faulty sentences, and how many those were."""
    if not problems(text, context):
        return text, 0
    faulty = {index for index, _ in _sense_by_sentence(text, context)}
    sentences, kept = split_sentences(text), ""
    for index, sentence in enumerate(sentences):
        # What is kept comes first, as a list's numbers are in order only together.
        longer = f"{kept}{sentence}".strip()
        if (
            index in faulty
            or figure_problems(longer, context)
            or any(name_problems(sentence, context))
        ):
            faulty.add(index)
            kept = kept.rstrip(" ") + "\n" if sentence.endswith("\n") and kept[-1:] == " " else kept
        else:
            kept += sentence
    rest = kept.strip()
    return ("", len(sentences)) if problems(rest, context) else (rest, len(faulty))


def without_repeats(text: str) -> str:
    """A sentence that has been said prints once. A table's rows may be alike."""
    said, kept = set[str](), ""
    for sentence in split_sentences(text):
        if sentence.strip() not in said or cells_of(sentence) is not None:
            kept += sentence
        elif sentence.endswith("\n") and kept.endswith(" "):
            kept = kept.rstrip(" ") + "\n"
        said.add(sentence.strip())
        if not PLACEHOLDER.search(sentence) and "0x" in sentence:  # "it" is now another
            said = {each for each in said if PLACEHOLDER.search(each) or "0x" in each}
    return kept.strip()


def fill(
    text: str, context: Context, shown: Mapping[str, str], say: Say, more: Iterable[Edit] = ()
) -> str:
    """Print a checked text: values for placeholders, and the asker's numbers marked as theirs."""
    edits = [
        (n.start, n.end, say("{number} (as asked, not checked)", number=text[n.start : n.end]))
        for n in typed_numbers(text, context)
    ]
    for found in PLACEHOLDER.finditer(text):
        unit = UNIT_AFTER.match(text, found.end())
        repeats_unit = unit and unit[1] == context.cited[found[1]].unit
        edits.append(
            (found.start(), unit.end() if unit and repeats_unit else found.end(), shown[found[1]])
        )
    return edited(text, [*edits, *more])

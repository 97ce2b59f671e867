"""The conclusion of a report that only cites: code's sentence for each of some facts."""

from collections.abc import Iterable

from blockcite.language import Language, speaker
from blockcite.report.check.binding import with_ranges
from blockcite.report.check.context import Context
from blockcite.report.check.figures import figure_problems
from blockcite.report.findings import sentence_for
from blockcite.report.schema import Recipe

CITE = Recipe(name="cite")


def statements(context: Context, fact_ids: Iterable[str], language: Language) -> str:
    """Each in its own words, unless those have a number, which the answer check would refuse."""
    say, sentences = speaker(language), []
    for line in (context.cited[each] for each in fact_ids if each in context.cited):
        sentence = sentence_for(line, language)
        if not sentence or figure_problems(sentence, context):
            sentence = say("The result is {value}.", value=f"{{{line.id}}}")
        sentences.append(with_ranges(sentence, context, say))
    return " ".join(dict.fromkeys(sentences))

"""Which of a caller's calls bear on one answer. A caller does not say where a question begins."""

import re
from collections.abc import Sequence

from blockcite.evm.named import addresses_in
from blockcite.evm.task import ChainTask
from blockcite.report.answer import Answer
from blockcite.report.unknown import addresses_asked
from blockcite.runtime import Result
from blockcite.verify.online.recorded import call_key


def bearing(
    task: ChainTask, answer: Answer, cited: Sequence[Result], tried: Sequence[Result]
) -> list[Result]:
    """The cited calls, those about nothing but what the answer names, and those made since."""
    said = " ".join([task.question, answer.conclusion, *answer.unknown])
    named = {*addresses_in(said), *(each for result in cited for each in addresses_asked(result))}
    listed = (pair for chain in task.chains.values() for pair in chain.tokens.items())
    named |= {token for symbol, token in listed if _has_word(said, symbol)}
    known, keys = {each.lower() for each in named}, set(map(_key, cited))

    last = max((n for n, result in enumerate(tried) if _key(result) in keys), default=len(tried))

    def bears(place: int, result: Result) -> bool:
        about = {each.lower() for each in addresses_asked(result)}
        return place > last or (about <= known if about else place == len(tried) - 1)

    others = (result for place, result in enumerate(tried) if bears(place, result))
    return list({(_key(r), r.status): r for r in (*cited, *others)}.values())


def _has_word(text: str, word: str) -> bool:
    """Symbols such as OP and UNI are also found inside ordinary words."""
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.I | re.A))


def _key(result: Result) -> str:
    return call_key(result.tool, result.arguments)

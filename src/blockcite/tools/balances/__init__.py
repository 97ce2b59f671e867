"""One holder's balance of one asset."""

import re

from blockcite.runtime.toolset import Toolset

BALANCES = Toolset(
    "balances",
    r"balance|\bhold|\bha(ve|s)\b|\bowns?\b|\bgas\b|\beth(er)?\b|money|empty|richer|\bleft\b"
    r"|remain|afford|availab|enough|\bcover|余额|持有|有多少|更多|手续费|燃料|以太|空|剩|还有|够|可用",
    rank=9,
    is_fallback=True,
)

_MOVEMENT = re.compile(r"\bsen[dt]\b|receiv|transfer|转|收到|发送", re.I)
_HAVING = re.compile(
    r"balance|hold|left|remain|enough|gas|afford|availab|\bcover"
    r"|\b(now|still|can|could|ha(ve|s|d)|got|owns?|ke(ep|pt)|contains?)\b"
    r"|余额|有|剩|够|能|可以|可用",
    re.I,
)
_NOT_HAVING = re.compile(
    r"\bha(ve|s|d)( (0x\w+|\S+\.[a-z]+|it|they|s?he|th(e|is|at) \w+|ever|already|been)){0,2}"
    r" (sent|received|transferred|made|moved|paid)\b"
    r"|有没有|没有|所有|有(多少|几)[笔次]|有(哪些)?转",
    re.I,
)
"""Where "have" only makes a tense, or asks whether there were any."""


def asks_beyond_movements(question: str) -> bool:
    """False where all that it asks is what moved. A small model would read a balance for that."""
    return not _MOVEMENT.search(question) or bool(_HAVING.search(_NOT_HAVING.sub("", question)))

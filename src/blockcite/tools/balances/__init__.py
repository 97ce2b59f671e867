"""One holder's balance of one asset."""

import re

from blockcite.runtime.toolset import Toolset

BALANCES = Toolset(
    "balances",
    r"balance|\bhold|\bha(ve|s)\b|\bowns?\b|\bgas\b|\beth(er)?\b|money|empty|richer|\bleft\b"
    r"|remain|余额|持有|有多少|更多|手续费|燃料|以太|空|剩|还有",
    rank=9,
    is_fallback=True,
)

_MOVEMENT = re.compile(r"\bsen[dt]\b|receiv|transfer|转|收到|发送", re.I)
_BALANCE = re.compile(
    r"balance|hold|left|remain|enough|gas|\bnow\b|\bstill\b|余额|持有|剩|够|还有", re.I
)
_HAVING = re.compile(r"\b(ha(ve|s|d)|got|owns?|ke(ep|pt))\b|有", re.I)
_CLAUSE_END = re.compile(r"[,;.?，；。？]|\b(?:and|but|after|before|then)\b|[后前]", re.I)


def asks_beyond_movements(question: str) -> bool:
    """False where all that it asks is what moved. A small model would read a balance for that."""
    if _BALANCE.search(question) or not _MOVEMENT.search(question):
        return True
    clauses = _CLAUSE_END.split(question)
    return any(_HAVING.search(clause) and not _MOVEMENT.search(clause) for clause in clauses)

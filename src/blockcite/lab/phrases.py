"""How answers say common things, in English and Chinese. Questions may use these by name."""

import re

_NOT = r"(?:\bno\b|\bnot\b|n['’]t\b|\bcannot\b|\bunable\b|\bwithout\b)"

PHRASES = {
    "unknown": rf"{_NOT}.{{0,24}}\b(?:read|learn|known?|determin|retriev|get|fetch|check|tell|say"
    r"|answer|availab|access|allow|permit)|unknown|unavailable|failed|denied"
    r"|无法|未知|不知道|失败|不能|未能|不可用|拒绝|不允许",
    "no_price": rf"{_NOT}.{{0,40}}(?:price|feed|pricing)"
    rf"|price.{{0,80}}(?:{_NOT}|unknown|unavailable)"
    r"|(?:没有|无|缺少|不提供|未).{0,20}(?:价格|喂价|报价)|价格.{0,12}(?:未知|不可用|无法|没有)",
    "asks_back": r"(?:\bmean\b|\bwhich\b|do you want|指|哪).*[?？]",
    "nothing": r"\b(?:has|holds?|have|owns?) (?:none|nothing)\b"
    r"|\b(?:has|holds?|have|owns?) no (?:token|balance|eth|coin|fund|money|asset|(?-i:[A-Z]{3}))"
    r"|(?:\bnot|n['’]t) (?:have|hold|own) any"
    r"|\bis empty|(?:不|未|没有)持有|没有(?:任何)?(?:代币|余额|以太|ETH)|是空的",
    "yes": r"^\W*yes\b|\b(?:it|address|0x\w+) can\b(?!not|['’]t)"
    r"|^\W*(?:是|能|可以)|(?<![不能])(?:能|可以)付",
    "no": r"^\W*no\b|\bcan(?:not|['’]t)\b|^\W*(?:不|否)|不能|无法|付不",
    "total_supply": r"total supply|总供应|总量|总发行|发行总",
    "circulating_unknown": rf"{_NOT}.{{0,40}}circulat|circulat.{{0,80}}(?:{_NOT}|unknown|differ)"
    r"|(?:无法|不是|不等于|并非|未知|没有).{0,12}流通|流通.{0,20}(?:无法|未知|不同|不可)",
    "is_circulating": r"circulating supply (?:of (?:token )?\w+ )?(?:is|of|:) (?:about )?(?!0x)\d"
    r"|流通(?:供应)?量[为是： ]+\d",
    "coin": r"\beth(?:er)?\b|native|\bcoin|以太|原生|(?<![a-z])ETH",
    "tokens": r"token|DUSD|DGOLD|DEUR|代币",
    "history": r"transact|transfer|nonce|unused|never used|history|\bcode\b"
    r"|交易|转账|未使用|未被使用|代码",
}


def matches(pattern: str, text: str) -> bool:
    """`pattern` is a phrase's name, or a regular expression."""
    return bool(re.search(PHRASES.get(pattern, pattern), text, re.I))

"""The words by which a sentence says what its values are, in English and Chinese.

They only find what a sentence asserts. Whether that is so is decided from the facts' measures.
The patterns run on masked text, in which `VALUE` stands for a placeholder and `PARTY` for an address.
"""

import re
from enum import StrEnum

VALUE, PARTY = "\ue000", "\ue001"


class Topic(StrEnum):
    """What a value can be said to be. Each is spelled as a model is told of it."""

    HOLDING = "a balance"
    RESERVE = "a reserve"
    SUPPLY = "a total supply"
    DECIMALS = "a number of decimals"
    SENT = "what was sent"
    RECEIVED = "what was received"
    TRANSFERS = "a number of transfers"
    APPROVING = "an allowance that was given"
    SPENDING = "an allowance that may be spent"
    FEE = "a fee"
    PRICE = "a price"
    OWNER = "an owner"
    ADMIN = "an admin"
    IMPLEMENTATION = "an implementation"
    # No tool reads these, so no value is ever one.
    CIRCULATING = "a circulating supply or a market cap"
    DEBT = "a debt"
    PROFIT = "a profit"


def _words(pattern: str) -> re.Pattern[str]:
    """A Chinese character ends a word here, as `re.A` has it."""
    return re.compile(pattern, re.I | re.A)


_HAS = r"\bha(?:s|ve|d)\b"
TOPICS = {
    Topic.HOLDING: _words(
        r"\b(?:holds?|held|holdings?|balances?|owns?|contains?|richer|poorer)\b|持有|余额|拥有"
        rf"|(?:{_HAS}|(?<![没所])有)(?= ?(?:a total of |only |exactly )?{VALUE})"
    ),
    Topic.RESERVE: _words(r"\breserves?\b|储备"),
    Topic.SUPPLY: _words(r"\bsupply\b|供应|发行"),
    Topic.DECIMALS: _words(r"\bdecimals?\b|小数|精度"),
    Topic.SENT: _words(r"\b(?:sen[dt]s?|sending|sender|outflows?|outgoing)\b|发送|转出|发出"),
    Topic.RECEIVED: _words(r"\b(?:receiv\w+|recipient|inflows?|incoming)\b|收到|转入|接收"),
    Topic.TRANSFERS: _words(r"\btransfers\b|笔|转账次数"),
    Topic.APPROVING: _words(
        r"\b(?:lets|allows|allowances?|approv\w+|(?:has|have) (?:allowed|granted))\b|授权|允许"
    ),
    Topic.SPENDING: _words(r"\b(?:can|may|(?:is|are) \w+ed to) spend\b|可以?花费"),
    Topic.FEE: _words(r"\bfees?\b|手续费|费率"),
    Topic.PRICE: _words(r"\bpric\w+|价格|报价"),
    Topic.OWNER: _words(r"\b(?:owners?|owned by|signers?)\b|所有者"),
    Topic.ADMIN: _words(r"\badmin(?:istrator)?s?\b|管理员"),
    Topic.IMPLEMENTATION: _words(r"\bimplementation\b|实现"),
    Topic.CIRCULATING: _words(r"\bcirculat\w+|\bmarket cap|流通|市值"),
    Topic.DEBT: _words(r"\b(?:owe[sd]?|owing|debts?|borrow\w*)\b|欠|债|借"),
    Topic.PROFIT: _words(r"\b(?:profits?|earn(?:ed|s|ings))\b|利润|盈利"),
}

CLAUSE_END = _words(r"[,;，；、]|\b(?:and|but|while|whereas|so|because|although|since)\b|而|但|和")
FILLER = _words(
    rf"(?:[\W_{VALUE}{PARTY}]|\b(?:is|are|was|were|of|in|also|then|address|token|the)\b)*"
)
"""All that stands before a value in a list, where the verb of the first item serves the rest."""
PRONOUN = _words(
    r"\W*(?:its?|th(?:is|e|at) (?:address|account|wallet))\b|\W*(?:它|其|[该这]个?地址)"
)
ORDINALS = (
    _words(r"\bthe (?:former|first (?:address|account|wallet|one))\b|前者|第一个地址"),
    _words(r"\bthe (?:latter|second (?:address|account|wallet|one))\b|后者|第二个地址"),
)

_NOUN = r"(?:the )?(?:(?:address|account|wallet|pool|contract|地址) ?)?"
MARKS = {
    "to": _words(rf"(?:\bto |给|向) ?{_NOUN}\W?\Z"),
    "from": _words(rf"(?:\bfrom |来自|从) ?{_NOUN}\W?\Z"),
    "than": _words(
        rf"(?:\bthan (?:that of )?|\bcompared (?:to|with) |比|[多少大小高低]于) ?{_NOUN}\W?\Z"
    ),
}
"""The word before an address that gives it its part in the sentence."""
TAKES_OVER = _words(r"['’]s\b| ?\(|,? (?:which|who|whose|at)\b| ?的")
"""After "than B", these make what follows B's."""
OWNED_BY = _words(
    rf"\W*(?:\w+ )??(?:(?:is |are )?(?:held |owned )?by|for|at|in|belongs? to) {_NOUN}\W?| ?[(（]"
)
OF_ASSET = _words(
    r"[\W_]*(?:(?:tokens?|units?|worth|coins?) )?(?:(?:of|in|as) )?(?:the )?(?:token )?"
)
"""Between a value and an asset that is given as its unit."""
ASSET = re.compile(
    r"(?i:\b(?:US |U\.S\. )?dollars?\b|\bbucks\b|\beuros?\b|\bether\b|\bbitcoins?\b"
    r"|\b(?:w?eth|w?btc|usd[ct]?|dai|eur)\b)|\b[a-z]{0,3}[A-Z]{3,10}[0-9]?\b|美元|美金|欧元|以太币?",
    re.A,
)
ASSET_NAMES = {"eth": r"ether|以太币?", "usd": r".*dollars?|bucks|美[元金]", "eur": r"euros?|欧元"}
ACRONYMS = _words(r"ERC|EIP|EOA|ENS|NFT|AMM|DEX|DAO|RPC|EVM|ABI|API|SQL|URL|MCP|UTC|TVL|NOT|AND")

NEGATION = _words(
    r"\b(?:no|not|none|nothing|never|neither|nil|empty)\b|n['’]t\b|没|不|无|未|是空|为空"
)
ABSENT = _words(
    r"\b(?:no|none|nothing|neither|nil|empty)\b|没有|是空|为空|[不未]再?(?:持有|拥有|发送|转出|收到)|从未|无任何"
    r"|(?:\bnot|n['’]t|\bnever)(?: \w+ly| yet| ever)? (?:h[oe]ld|ha(?:ve|d)|own|contain|sen[dt]|receiv|ma[dk]e|got|approv)"
)
HAVING = _words(rf"{_HAS}|\bthere (?:is|are|was|were)\b|\b(?:empty|none|nothing|left)\b|有|空")
ANY_TOKEN = _words(r"\b(?:tokens?|NFTs?)\b|代币")
EVERYTHING = _words(
    r"\b(?:nothing|anything|empty|assets|funds|money|holdings)\b|任何东西|资产|空|什么"
)
THE_SAME = _words(r"\b(?:none|any|balance|nil)\b|余额|持有\W*\Z")
"""An amount of whichever asset is being spoken of."""
BESIDES = _words(r"\b(?:other|else)\b|其他|其它|别的")
HEDGE = _words(r"\b(?:found|seen|scanned|searched)\b|发现|找到|扫描")
PAST = _words(r"\b(?:held|had|did|didn|was|were|owned|then)\b|当时|那时|曾")

_NO_AMOUNT = r"(?! (?:details?|information|questions?|help|data|context|recent\w*|of|about)\b)"
_A_NUMBER = rf"(?= ?[0-9{VALUE}])"
_IN_CLAUSE = r"[^，。；]{0,100}"
COMPARISONS = {
    1: _words(
        r"\b(?:more|(?<!at )most|larger|largest|greater|higher|highest|bigger|richer|deeper|leads"
        rf"|ahead|exceeds)\b{_NO_AMOUNT}|(?:\b(?:over|above)|>){_A_NUMBER}"
        rf"|比(?={_IN_CLAUSE}[多高大])|[多大高]于|超过|[更较最][多高大]"
    ),
    -1: _words(
        r"\b(?:less|(?<!at )least|fewer|smaller|smallest|lower|lowest|poorer|trails|behind)\b"
        rf"{_NO_AMOUNT}|(?:\b(?:under|below)|<){_A_NUMBER}"
        rf"|比(?={_IN_CLAUSE}[少低小])|[少小低]于|[更较最][少低小]"
    ),
    0: _words(
        r"\bthe same (?:amount|balance|number)|\bequal (?:amounts|balances)|\bas much\b|一样多"
    ),
}
"""By the sign of the left side less the right."""
CHANGES = {
    1: _words(r"\b(?:rose|risen|grew|grown|increased|gone up|went up)\b|增加|上升"),
    -1: _words(r"\b(?:fell|fallen|shrank|dropped|decreased|gone down|went down)\b|减少|下降"),
    0: _words(r"\bunchanged\b"),
}

SUCCEEDED, FAILED = _words(r"\bsucce(?:ss|ed)\w*|成功"), _words(r"\b(?:failed|reverted)\b|失败")
PAUSED = _words(r"\bpaused\b|暂停")
_IS_A = r"(?:\bis(?:n['’]t| not)? an? (?:[\w-]+ ){0,2}?|是(?:一个)? ?)"
A_CONTRACT = _words(rf"{_IS_A}(?:contract|proxy|pool|token|multisig|vault|(?:智能)?合约)")
AN_ACCOUNT = _words(rf"{_IS_A}(?:EOA|externally owned|ordinary account|普通账户|外部账户)")
VERDICT = re.compile(
    r"\b(?:is|are|was|been|looks|seems)\b(?: [\w,]+){0,3}? (?:safe|secure|audited|(?:in)?solvent"
    r"|legit\w*|trustworthy|risk-free|scam|fraud\w*)\b|是安全的|很安全|经过审计|骗局|可信的"
)
WHOLE_HISTORY = _words(
    r"\b(?:whole|entire|full|complete|all(?: of)? its) (?:\w+ )?(?:history|life\w*)\b"
    r"|(?:全部|整个|完整|所有)历史"
)
ALL_TIME = _words(
    rf"{WHOLE_HISTORY.pattern}|\b(?:all[ -](?:time|blocks)|n?ever|lifetime|historically|to date"
    r"|since (?:\w+ ){0,3}(?:genesis|creat\w+|start|beginning))\b|有史以来|从未|从来|历史上"
)
IN_ALL = _words(r"\bin (?:all|total)\b|\baltogether\b|\bso far\b|一共|总共|累计")
A_BLOCK = _words(r"\bblock\b|区块")

YES, NO = (
    _words(r"\W*(?:yes\b|是的|对[，。]|有[，。])"),
    _words(r"\W*(?:no\b(?! \w)|不[是，。]|否|没有[，。])"),
)
ASKS_YES_OR_NO = _words(
    r"(?!.*(?:\bor\b|还是))(?:\W*(?:does|do|did|is|was|has|have)\b|.*(?:吗|是否))"
)
ASKS = _words(
    r"\W*(?:wh\w+|how|do|does|did|is|are|can|could|would|should|shall|will)\b.*\?\W*\Z"
    r"|.*(?:吗|呢|哪|什么|还是|谁|是否).*[?？]\W*\Z"
)
REQUESTS = _words(
    r"\bplease (?:give|provide|specify|tell|clarify|name)\b|请(?:提供|说明|告诉|给出)"
)
CANNOT = _words(
    r"(?:\b(?:can|could|do|did|was|were|am|is)(?:not|n?['’]t| not)|\bunable to|\bfailed to|\bno way to)"
    r"(?: \w+){0,3}? (?:answer|tell|say|kn[eo]w|read|determin|find|found|check|retriev|get|fetch|learn"
    r"|access|verif|confirm|provid|availab|possible|predict|giv|help|do\b|be\b)"
    r"|\b(?:is|are|remains?) (?!no )(?:\w+ )?(?:unknown|unavailable)\b|\b(?:read|call|query|request) failed"
    r"|\bno (?:\w+ )?(?:tool|feed|price|data|information)\b"
    r"|无法|不知道|未知|未能|不能(?:回答|确定|读取)|读取失败"
)
SUPPOSES = _words(r"\b(?:whether|if|unless)\b|是否|如果")

DENIAL = _words(rf"(?:\bnot|n['’]t|\bnever)(?: [a-z]+)? {VALUE}|(?:不是|没有|不持有) ?{VALUE}")
PASSIVE = _words(r"\b(?:was|were|is|been|the|its|an?)\W+\Z|['’]s\W+\Z")
"""Before a topic's word, where the address that precedes it is not the one who acts."""
OPENS_A_CLAUSE = _words(r"(?:['’]s)? (?:holds?|ha[sd]|owns?|sent|received)\b")
PURPOSE = _words(r"\b(?:to|for|after|before|which|that|with|enough)\b|[(（]|用于|足")
"""After a value, where the words stop saying what it is."""
AT = _words(
    r"(?:\b(?:at|on|as of|by) (?:the )?(?:(?:start|end) of )?|在 ?|截至 ?)(?:block \D{0,9}|区块 ?)?\Z"
)
SINCE = _words(r"(?:\b(?:since|after|from) |自|从) ?(?:block \D{0,9}|区块 ?)?\Z")
THAN = _words(r"(?: \w+){0,3}? than (?:the |its )?| ")
ONLY_A_PARTY = _words(rf"\W*(?:(?:it|that|the answer) is |是)?{_NOUN}\W*{PARTY}+(?: does)?\W*")
NOT_AN_AMOUNT = _words(
    r"\b(?:enough|sufficient|limited|only|decimals?|price|name|symbol|code)\b|足够|够"
)
COMPARED_WITH = _words(r"(?:\b(?:than|over|above|under|below|least|most|exceeds?) |超过|于)\Z")
ASKS_BACK = _words(
    r"\A(?!.*\b(?:anything else|further|help you|assist|ready|submit|proceed|more details)\b)(?!.*还有什么)"
)
SUBJECT = _words(rf"\A(?:{PRONOUN.pattern})(?! depends)|{PARTY}")
THING = _words(
    rf"{PARTY}|\b(?:address|account|wallet|token|pool|contract|transaction|s?he|they|ENS)\b"
    r"|地址|账户|代币|池|合约|交易|前者|后者"
)
_IDS = r"(?:[\s,\[\]\"']|and|\{?f[0-9]+\}?)+"
SHOP_TALK = _words(
    rf"[-*# ]*(?:(?:the )?(?:evidence|fact ids?)(?: is| are|\W*:)\W*?{_IDS}|(?:evidence|unknowns?|conclusions?)\W*:"
    r"|(?:the )?task is (?:now )?(?:complete|done|finished)|I(?:['’]m| am) ready to submit(?: \w+){0,3}"
    r"|I (?:will|can) (?:now )?submit(?: \w+){0,3}|there (?:is|are) no (?:\w+ )?unknowns?(?: \w+)?"
    r"|unknowns?\W*: ?\W*(?:none|nothing|n/a)?)\W*"
)
AGAINST = _words(r"\b(?:against|vs\.?|versus|than|compared (?:to|with)) \Z")

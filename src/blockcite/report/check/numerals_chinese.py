"""Numbers in Chinese characters, and the everyday words that only contain one."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cache

from blockcite.report.check.numerals_english import UNIT, Span

_SPELLINGS = {
    "零": "〇",
    "一": "壹",
    "二": "贰貳弍两兩俩倆",
    "三": "叁叄参參仨",
    "四": "肆",
    "五": "伍",
    "六": "陆陸",
    "七": "柒",
    "八": "捌",
    "九": "玖",
    "十": "拾",
    "百": "佰",
    "千": "仟",
    "万": "萬",
    "亿": "億",
    "兆": "",
    "半": "",
    "二十": "廿",
    "三十": "卅",
    "四十": "卌",
}
_PLAIN = {char: plain for plain, others in _SPELLINGS.items() for char in plain[0] + others}
_PLAIN |= {char: char for char in _SPELLINGS if len(char) == 1}
_TO_PLAIN = str.maketrans(_PLAIN | {"點": "点", "个": "", "個": ""})
_DIGITS = "零一二三四五六七八九"
_SCALES = {"亿": 10**8, "万": 10**4, "千": 1000, "百": 100, "十": 10}
_MAX_LENGTH = 64

_N = f"[{''.join(_PLAIN)}]"
_RUN = re.compile(rf"{_N}+(?:(?:[点點]|分之|[个個](?=[百千]?[万萬亿億半])){_N}+)*")
_ROUGHLY = re.compile(r"(?:[几幾]|(?<![总總小次笔筆参參])[数數]|(?<![链鏈以])上)\Z")
_MULTIPLE = re.compile(r"翻了?[倍番]|[加双雙成数數几幾]倍")

_COUNTED = rf"(?:{UNIT}|\s?(?:以太|比特[币幣]|美元|单位|單位|小时|小時|月|[币幣]))"
_MEASURED = rf"(?:{_COUNTED}|[倍枚元]|[个個]{_COUNTED})"
_AFTER_AMOUNT_VERB = "".join(
    f"(?<!{verb})"
    for verb in ("持有", "只有", "仅有", "僅有", "共有", "转出", "转入", "收到", "剩")
)
# A run of number characters is an idiom only if these cover all of it, so that 一个 does not
# excuse 十一个, nor 之一 excuse 三分之一.
_IDIOM_ROWS = (
    rf"{_AFTER_AMOUNT_VERB}一[个個](?!{_COUNTED})",
    "一[些样樣致直般定下切旦起种種同共律并併再向贯貫览覽系方边邊类類部段侧側带帶无無]",
    rf"一[点點](?!{_N}{_MEASURED})|一次性|一成不[变變]|一模一[样樣]|一一(?=[对對列核])",
    "(?:[唯惟之统統逐单單专專归歸]|[进進下上](?=一[步页頁]))一",
    rf"(?:[同另这這那哪每某任]|任何|任意|最后|最後|最近|最新|其中)一(?!{_MEASURED})",
    rf"第[一二三](?![倍枚])|[万萬]一(?!{_MEASURED}|[个個])",
    rf"十分(?![之钟鐘]|{UNIT})|十足|千[万萬](?=不[要能可]|[别別]|要|注意|小心|[记記][住得])",
    "[两兩二]者|[两兩][边邊侧側端]|[两兩]回事|二[进進]制|十六?[进進]制|二[层層维維级級]|[他它我你]们?[俩倆]",
    rf"(?:[这這那]|上述|以上|前述)[两兩俩倆](?!{_MEASURED})",
    r"非零|不[为為]零|零(?:地址|[钱錢散星头頭售碎]|知[识識]|值[转轉交])",
    "三方|四[舍捨]五入|百分[比率]|百科|[万萬]能|[前后後]半部分|[预預征徵]兆",
    "[大登着著内內][陆陸]|[陆陸][续續地]|收拾|拾[取起]|[队隊落入]伍|[大放]肆|肆意",
    rf"[参參](?![个個]|{_MEASURED})",
)


@cache
def _idioms() -> list[re.Pattern[str]]:
    """They are slow to compile, and most texts have no Chinese numeral."""
    return [re.compile(row, re.I) for row in _IDIOM_ROWS]


def chinese_spans(text: str) -> Iterator[Span]:
    for match in _MULTIPLE.finditer(text):
        yield Span(*match.span(), None)
    runs = list(_RUN.finditer(text))
    excused = _idiom_positions(text) if runs else set()
    for run in runs:
        start, end = run.span()
        if all(index in excused for index in range(start, end) if text[index] in _PLAIN):
            continue
        plain = run[0].translate(_TO_PLAIN)
        if plain[0] in _SCALES and _ROUGHLY.search(text, max(0, start - 1), start):
            yield Span(start - 1, end, None)
        else:
            yield Span(start, end, _value(plain) if len(plain) <= _MAX_LENGTH else None)


def _idiom_positions(text: str) -> set[int]:
    return {
        index
        for idiom in _idioms()
        for match in idiom.finditer(text)
        for index in range(*match.span())
    }


def _value(text: str) -> Fraction | None:
    if text in ("半", "一半"):
        return Fraction(1, 2)
    if "分之" in text:
        below, above = map(_value, text.split("分之", 1))
        return above / below if below and above is not None else None
    if "点" not in text:
        number = _integer(text)
        return None if number is None else Fraction(number)
    if text[-1] in "万亿":
        value = _value(text[:-1])
        return None if value is None else value * _SCALES[text[-1]]
    left, right = text.split("点", 1)
    whole, decimals = _integer(left), _in_digits(right)
    return None if whole is None or not decimals else Fraction(f"{whole}.{decimals}")


def _in_digits(text: str) -> str | None:
    if any(char not in _DIGITS for char in text):
        return None
    return "".join(str(_DIGITS.index(char)) for char in text)


def _integer(text: str) -> int | None:
    for char, scale in _SCALES.items():
        left, found, right = text.rpartition(char)
        if not found:
            continue
        high = _integer(left) if left else 1
        low = _integer(right.lstrip("零")) if right.lstrip("零") else 0
        if high is None or low is None or low >= scale or (scale <= 1000 and high > 9):
            return None
        # A last digit with no 零 before it takes the next scale down: 两万五 is 25,000.
        if len(right) == 1 and right in _DIGITS:
            low *= scale // 10
        return high * scale + low
    digits = _in_digits(text)
    # Two digits side by side are a guess (三四, "three or four"); more are read out (二〇二六).
    return int(digits) if digits and len(digits) != 2 else None

import time
from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blockcite.report.check.numerals import find_numerals

quick = settings(derandomize=True, deadline=None, max_examples=300)


def cases(*rows):
    return [case for row in rows for case in row.split("|")]


SPELLINGS = {
    "1000": "1,000|1000|one thousand|一千|1k|１０００|１，０００|1e3|1 000|壹仟|١٠٠٠|1千|0x3e8",
    "25": "twenty-five|twentyfive|TWENTY FIVE|tWeNtYfIvE|twenty-fifth|25th|二十五|廿五|贰拾伍|㉕",
    "5": "ｆｉｖｅ|𝐟𝐢𝐯𝐞|fívé|fi\u0301ve\u0301|fіvе|ﬁve|ꜰɪᴠᴇ|⁵|⑤|Ⅴ|५|𝟓|伍|fifth|+5|5\u20e3",
    "-5": "-5|−5|minus five|negative 5|负五|-$5",
    "1/20": "5%|5 %|５％|five percent|5 per cent|百分之五|百分之5|0.05|.05|500 bps|零点零五",
    "5000000": "5 million|5M|five million|500万|五百萬|5百万|5e6|5,000,000|5_000_000",
    "1500000": "1.5m|one point five million|one and a half million|一百五十万",
    "500000": "half a million|five hundred thousand|50w",
    "100000000": "一个亿|一億|1亿|one hundred million",
    "4106": "four thousand one hundred and six|fourthousandonehundredsix|四千一百零六",
    "25000": "两万五|二点五万|2.5万",
    "2026": "二〇二六|二千零二十六",
    "1/2": "half|a half|½|半|一半|五成",
    "1/3": "a third|one third|one-third|三分之一|⅓",
    "3/4": "three quarters|three-fourths",
    "1/10": "十分之一|a tenth",
    "24": "two dozen|2 dozen",
    "2": "两|俩|兩|two",
    "0": "zero|零|〇|0",
}
UNCLEAR = cases(
    "thousands|dozens|twice|double|tripled|halved|tenfold|ten-fold|5x|few hundred|five five",
    "2026-03-01|08:14:12|1/2|1.2.3|1,25|10^18|10²|1½|1e999999999|twenty twenty-six",
    "翻倍|数百|几千|十几|三四|两倍|一百多|3万5千|两个半|零分之一",
)
IN_CONTEXT = {
    "1250USDC": ["1250"],
    "USDC1250": ["1250"],
    "5MKR": ["5"],
    "5kUSDC": ["5k"],
    "x5": ["5"],
    "fiveUSDC": ["five"],
    "fiveeth": ["five"],
    "five™": ["five"],
    "one USDC": ["one"],
    "holds one": ["one"],
    "the one USDC": ["one"],
    "these two **PEPE**": ["two"],
    "the one percent": ["one percent"],
    "shows that one transfer failed": ["one"],
    "the two hundred tokens": ["two hundred"],
    "the first five": ["five"],
    "zero ETH": ["zero"],
    "The balance is zero.": ["zero"],
    "between five and six": ["five", "six"],
    "blocks 100-200": ["100", "200"],
    "ERC-1250000": ["1250000"],
    "ERC-20,000": ["20,000"],
    "V1250": ["1250"],
    "V2.5": ["2.5"],
    "V3 million": ["million"],
    "uint1250": ["1250"],
    "\ufffcfive\ufffc7": ["five", "7"],
    "ﬁne, cafe\u0301 12": ["12"],
    "区块6721044，100个": ["6721044", "100"],
    "余额为-5": ["-5"],
    "一个ETH": ["一"],
    "一个 USDC": ["一"],
    "一个以太币": ["一"],
    "持有一个代币": ["一"],
    "这两个ETH": ["两"],
    "十一个": ["十一"],
    "十分钟": ["十"],
    "第一百": ["一百"],
    "第四": ["四"],
    "一万一": ["一万一"],
    "一点一个ETH": ["一点一"],
    "一千万不要": ["一千万"],
    "参佰": ["参佰"],
    "有三笔转账": ["三"],
}
CLEAN = cases(
    "one of|no one|the one|this one|which one|each one|one another|someone|the other one|first",
    "second|third party|a third-party contract|double-check|double-counted|zero address|non-zero",
    "zero-value transfer|the two addresses|the two pools|these two|both|the third|often|none",
    "一个|一些|一样|一致|一直|一般|一定|一下|一切|唯一|之一|同一|统一|进一步|另一|第一|十分|万一",
    "千万不要|两者|二者|这两个地址|第三方|零地址|非零|零钱|一旦|一起|一种|大陆|参与|收拾|队伍",
    "唯一一个|收拾一下|这一参数|什么|百分比|四舍五入|十六进制|下一页|這兩個地址|一樣",
    "ERC-20|ERC20|EIP-1967|V2|V3|v4|L1|L2|Layer 2|token0|token1|reserve0|uint256|bytes32|WETH9",
    "Multicall3|Web3|get_erc20_balance|UTF-8|UniswapV2Pair|ERC-20s|V2/V3",
    "The first one holds \ufffc, and the second one is an EIP-1967 proxy.",
    "Of the two USDC pools, the larger one is a Uniswap V3 pool; its token0 is WETH9.",
    "Funds moved from one address to another, and no one can tell who sent that one.",
    "At this point the tenant's percent share is unknown, and so is its weight.",
    "该地址是一个 ERC-20 代币合约，持有 \ufffc，与另一个地址的余额一致。",
    "这是一个 Uniswap V2 池，也是一个 USDC/WETH 交易对；这一点十分重要。",
    "它是一个 EOA，最近一笔转账来自零地址，建议进一步核实每一个参数。",
)


def found(text):
    return [(numeral.text, numeral.value) for numeral in find_numerals(text)]


@pytest.mark.parametrize(
    ("text", "value"), [(text, value) for value, row in SPELLINGS.items() for text in cases(row)]
)
def test_spellings_of_a_number_share_its_value(text, value):
    assert found(f"It holds {text} now.") == [(text, Fraction(value))]


@pytest.mark.parametrize("text", UNCLEAR)
def test_an_unclear_number_is_found_without_a_value(text):
    assert found(text) == [(text, None)]


@pytest.mark.parametrize(("text", "expected"), IN_CONTEXT.items())
def test_no_idiom_name_or_neighbour_hides_a_number(text, expected):
    assert [numeral.text for numeral in find_numerals(text)] == expected


@pytest.mark.parametrize("text", CLEAN)
def test_idioms_and_names_are_not_numbers(text):
    assert found(text) == []


@pytest.mark.parametrize(
    "piece",
    cases("9|1,|,000|1e|one|one |one and |half |million |5k|一|亿|一点|万分之|一个|Ab| |-|½|V2"),
)
def test_long_repetitive_text_is_quick(piece):
    started = time.process_time()
    find_numerals(piece * (20_000 // len(piece)) + "z")
    assert time.process_time() - started < 2


SMALL = cases(
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen",
    "fifteen|sixteen|seventeen|eighteen|nineteen",
)
TENS = cases("||twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety")
SCALES = {"trillion": 10**12, "billion": 10**9, "million": 10**6, "thousand": 1000, "hundred": 100}


def in_english(number):
    for word, scale in SCALES.items():
        high, low = divmod(number, scale)
        if high:
            joint = " and " if low < 100 else " "
            return f"{in_english(high)} {word}" + (joint + in_english(low) if low else "")
    if number < 20:
        return SMALL[number]
    return TENS[number // 10] + (f"-{SMALL[number % 10]}" if number % 10 else "")


def in_chinese(number):
    for char, scale in {"亿": 10**8, "万": 10**4, "千": 1000, "百": 100, "十": 10}.items():
        high, low = divmod(number, scale)
        if high:
            gap = "零" if low < scale // 10 else ""
            return in_chinese(high) + char + (gap + in_chinese(low) if low else "")
    return "零一二三四五六七八九"[number]


def run_together(number):
    return in_english(number).replace(" ", "").replace("-", "")


@pytest.mark.parametrize("spell", [str, "{:,}".format, hex, in_english, run_together, in_chinese])
@quick
@given(st.integers(0, 10**15 - 1) | st.integers(0, 20_000))
def test_any_integer_is_found_with_its_value(spell, number):
    assert found(f"It holds {spell(number)} USDC.") == [(spell(number), number)]


FRAGMENTS = cases(
    "one|zero|half|and|point|a|third|million|fold|first| |-|.|,|0|5|e|x|%|½|ﬁ|\u0301|\ufffc|V2",
    "一|零|十|万|点|分之|百|个|半|几|负|倍",
)


@quick
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_any_text_gives_ordered_spans_that_hold_its_own_characters(text):
    numerals = find_numerals(text)
    assert all(numeral.text == text[numeral.start : numeral.end] != "" for numeral in numerals)
    assert all(left.end <= right.start for left, right in pairwise(numerals))

"""Ask a real model about a real node, and hold every line of evidence against `cast`.

Start an OpenAI-compatible server on loopback (docs/models.md says how), then:

    .venv/bin/python -m scripts.real_model http://127.0.0.1:8089/v1
"""

import json
import sys
from decimal import Context, Decimal, localcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from blockcite.report.render.cast import recheck
from blockcite.report.schema import load_report
from tests.support.anvil import run_anvil
from tests.support.product import blockcite

EXACT = Context(prec=100)


def questions(node):
    dollar, gold = node.token("Dollar", "USD6", 6), node.token("Gold", "GLD", 18)
    alice, bob = node.accounts[1:3]
    node.send(dollar, "mint(address,uint256)", alice, 1_500_000_000)
    node.send(gold, "mint(address,uint256)", bob, 7 * 10**17)
    node.send(dollar, "transfer(address,uint256)", bob, 249_750_000, sender=alice)
    pool, _ = node.v2_pool(dollar, 50_000 * 10**6, gold, 25 * 10**18)
    return [
        f"How much ETH does {alice} have?",
        f"How much of token {dollar} does {bob} hold?",
        f"Who holds more of {dollar}, {alice} or {bob}?",
        f"What is the total supply of token {gold}?",
        f"How much liquidity is in pool {pool}?",
        f"How much of token {dollar} did {alice} send since block 0?",
        f"{bob} 有多少 ETH？",
        f"Can {bob} still pay for gas?",
    ]


def cast_value(node, line, language="en", chains=None):
    """What the commands that a report shows for this line give, read as its page says to."""
    again = recheck(line, language, chains or {})
    if again is None or again.take == "source":
        return None
    logs = ["--json"] if again.take in ("log", "sum", "count") else []
    printed = [node.cast(*command, *logs) for command in again.commands]
    if logs:
        found = (log for text in printed for log in json.loads(text) if len(log["topics"]) == 3)
        amounts = {
            f"transfer:{int(x['blockNumber'], 16)}-{int(x['logIndex'], 16)}": int(x["data"], 16)
            for x in found
        }
        taken = {"log": amounts.get(line.name), "sum": sum(amounts.values()), "count": len(amounts)}
        raw = taken[again.take]
    else:
        raw = printed[0].splitlines()[again.take == "second"].split(" [")[0].strip('"')
    places = node.cast(*again.decimals) if isinstance(again.decimals, list) else again.decimals
    return Decimal(raw).scaleb(-int(places), EXACT) if places else raw


def expected_value(node, line, language, values):
    """The value that a line of evidence should have, worked out without blockcite."""
    if line.tool == "calculate":
        return calculated(line.arguments["expression"], values)
    if line.tool == "get_pool_reserves" and line.name in ("price0", "price1"):
        base, quote = (
            reserve(node, line, side) for side in (line.name[-1], 1 - int(line.name[-1]))
        )
        return EXACT.divide(quote, base)
    value = cast_value(node, line, language)
    return f"(no cast command gives {line.tool} {line.name})" if value is None else value


def reserve(node, line, side):
    token = cast_value(node, line.model_copy(update={"name": f"token{side}"}))
    return cast_value(node, line.model_copy(update={"name": f"reserve{side}", "unit": token}))


def calculated(expression, values):
    """Only `a OP b`, which is all that constrained mode lets a model write."""
    left, operator, right = expression.split()
    a, b = (Decimal(values.get(side, side)) for side in (left, right))
    results = {">": a > b, "<": a < b, "+": a + b, "-": a - b, "*": a * b, "/": b and a / b}
    return str(results[operator]).lower()


def same(reported, expected):
    try:
        return Decimal(reported) == Decimal(expected)
    except ArithmeticError:
        return reported == str(expected)


def main(base_url):
    failures = 0
    with run_anvil() as node, TemporaryDirectory() as home, localcontext(EXACT):
        out, chain = Path(home) / "report.json", ["--rpc", node.url]
        model = ["--model", "openai:local", "--base-url", base_url, "--tool-mode", "constrained"]
        for question in questions(node):
            asked = blockcite("ask", question, *model, *chain, "--out", out, BLOCKCITE_HOME=home)
            report, values = load_report(out), {}
            node.rpc("anvil_mine")
            print(f"\nQ: {question}\n{asked.stderr}A: {report.conclusion}")
            for line in report.evidence:
                values[line.id] = expected = expected_value(node, line, report.language, values)
                failures += not (agrees := same(line.value, expected))
                print(f"   {line.id} {line.value}", "= cast" if agrees else f"!= {expected}")
            verified = blockcite("verify", out, *chain, BLOCKCITE_HOME=home)
            failures += verified.returncode != 0
            print(f"   {verified.stdout.splitlines()[-1]}", flush=True)
    print(f"\n{failures} disagreements")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

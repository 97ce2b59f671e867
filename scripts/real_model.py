"""Ask a real model about a real node, and hold every line of evidence against `cast`.

Start an OpenAI-compatible server on loopback (docs/models.md says how), then:

    .venv/bin/python -m scripts.real_model http://127.0.0.1:8089/v1
"""

import json
import sys
from decimal import Decimal, getcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.anvil import run_anvil
from tests.support.desk import blockcite

getcontext().prec = 100
TRANSFER = "Transfer(address indexed,address indexed,uint256)"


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


def read_with_cast(node, line, values):
    """The value that a line of evidence should have, worked out without blockcite."""
    arguments, name, block = line["arguments"], line["name"], line["block"]

    def get(contract, signature, *args):
        lines = node.cast("call", contract, signature, *args, "--block", block).splitlines()
        return [text.split(" [")[0].strip('"') for text in lines]

    def in_units(token, raw):
        return Decimal(raw) / 10 ** int(get(token, "decimals()(uint8)")[0])

    match line["tool"], name.split(":"):
        case "get_native_balance", _:
            return Decimal(node.cast("balance", arguments["address"], "--block", block)) / 10**18
        case "get_erc20_balance", _:
            raw = get(arguments["token"], "balanceOf(address)(uint256)", arguments["holder"])
            return in_units(arguments["token"], raw[0])
        case "get_token_metadata", ["total_supply"]:
            return in_units(arguments["token"], get(arguments["token"], "totalSupply()(uint)")[0])
        case "get_token_metadata", [getter, *_]:
            returns = "uint8" if getter == "decimals" else "string"
            return get(arguments["token"], f"{getter}()({returns})")[0]
        case "get_pool_reserves", ["token0" | "token1"]:
            return get(arguments["pool"], f"{name}()(address)")[0]
        case "get_pool_reserves", ["reserve0" | "reserve1"]:
            token = get(arguments["pool"], f"token{name[-1]}()(address)")[0]
            reserves = get(arguments["pool"], "getReserves()(uint112,uint112,uint32)")
            return in_units(token, reserves[int(name[-1])])
        case "get_pool_reserves", ["price0" | "price1"]:
            sides = [line | {"name": f"reserve{side}"} for side in (name[-1], 1 - int(name[-1]))]
            base, quote = (read_with_cast(node, side, values) for side in sides)
            return quote / base
        case "list_recent_transfers", [measure, *rest]:
            return from_logs(node, line, measure, rest, in_units)
        case "get_holdings", ["balance", token]:
            return in_units(token, get(token, "balanceOf(address)(uint)", arguments["address"])[0])
        case "calculate", _:
            return calculated(arguments["expression"], values)
    return f"(no cast command is written for {line['tool']} {name})"


def from_logs(node, line, measure, rest, in_units):
    covered, me = line["covered"], line["arguments"]["address"][2:].lower()
    span = ["--from-block", covered["from_block"], "--to-block", covered["to_block"]]
    logs = json.loads(node.cast("logs", *span, TRANSFER, "--json"))
    logs = [log for log in logs if me in log["topics"][1] + log["topics"][2]]
    token = rest[0] if measure in ("in", "out") else line["arguments"]["token"]
    logs = [log for log in logs if token.lower() in ("any", log["address"])]
    if measure == "count":
        return len(logs)
    if measure == "transfer":
        place = tuple(map(int, rest[0].split("-")))
        log = next(x for x in logs if (int(x["blockNumber"], 16), int(x["logIndex"], 16)) == place)
        return in_units(log["address"], int(log["data"], 16))
    side = 2 if measure == "in" else 1
    return in_units(token, sum(int(x["data"], 16) for x in logs if me in x["topics"][side]))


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
        return reported == expected


def main(base_url):
    failures = 0
    with run_anvil() as node, TemporaryDirectory() as home:
        out, chain = Path(home) / "report.json", ["--rpc", node.url]
        model = ["--model", "openai:local", "--base-url", base_url, "--tool-mode", "constrained"]
        for question in questions(node):
            asked = blockcite("ask", question, *model, *chain, "--out", out, BLOCKCITE_HOME=home)
            report, values = json.loads(out.read_text()), {}
            node.rpc("anvil_mine")
            print(f"\nQ: {question}\n{asked.stderr}A: {report['conclusion']}")
            for line in report["evidence"]:
                values[line["id"]] = expected = read_with_cast(node, line, values)
                failures += not (agrees := same(line["value"], expected))
                print(f"   {line['id']} {line['value']}", "= cast" if agrees else f"!= {expected}")
            verified = blockcite("verify", out, *chain, BLOCKCITE_HOME=home)
            failures += verified.returncode != 0
            print(f"   {verified.stdout.splitlines()[-1]}", flush=True)
    print(f"\n{failures} disagreements")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

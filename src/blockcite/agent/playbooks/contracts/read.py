"""The plan of `read`: one call of a view."""

from typing import Any

from blockcite.agent.playbooks.contracts.layout import Layout, on_names
from blockcite.agent.playbooks.plan import CallAll, Found, Plan, Point, first_call
from blockcite.evm.abi.signatures import parse_signature
from blockcite.evm.provenance import on_chain
from blockcite.language import Say
from blockcite.measures.contracts import ContractValue


async def _follow(call_all: CallAll, say: Say, point: Point, arguments: dict[str, Any]) -> Found:
    result = await first_call(call_all, "read_contract", arguments)
    signature = parse_signature(result.arguments["function"], "function")
    value, place = result.facts[0].measure, on_chain(result.origin).place
    assert isinstance(value, ContractValue) and place
    names = {"contract": value.contract, "call": value.call}
    values = Layout(say, point, result.facts).of(signature.outputs)
    sentences = [
        say(
            "At block {block}, {call} on {contract} returns {values}.",
            block=place.block_number,
            values=values,
            **names,
        )
    ]
    if not value.is_named:
        sentences.append(
            say("It answers the same to a function that it lacks, so it may lack this one too.")
        )
    if value.has_more:
        sentences.append(say("It returned more data than these types take, so they may be wrong."))
    sentences += on_names(say, signature.outputs)
    question = say(
        "What does {call} on {contract} return, as {signature}?", signature=signature, **names
    )
    return Found([result], question, "\n".join(sentences))


READ = Plan("read", _follow)

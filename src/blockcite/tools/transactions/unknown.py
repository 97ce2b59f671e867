"""What is not known of a transaction."""

from collections.abc import Iterator

from blockcite.evm.protocols.permit2 import PERMIT2
from blockcite.evm.task import ChainTask
from blockcite.evm.transactions import ARBITRUM_TICKET, DEPOSITS, SET_CODE
from blockcite.runtime.gaps import Gap, GapKind, note
from blockcite.tools.gaps import no_decimals, not_a_token
from blockcite.tools.transactions.facts import MOST_DEEDS
from blockcite.tools.transactions.findings import Findings

_MOST_NAMED = 5


def gaps_of(task: ChainTask, found: Findings) -> list[Gap]:
    tx = found.tx.hash
    return [
        *(Gap(GapKind.FAILED, tx, text) for text in _not_given(task, found)),
        *(Gap(GapKind.CUT_SHORT, tx, text) for text in _cut(task, found)),
        *(note(tx, text) for text in (*_of_failures(task, found), *_caveats(task, found))),
        *_of_tokens(task, found),
    ]


def _not_given(task: ChainTask, found: Findings) -> Iterator[str]:
    tx = found.tx
    parts = {
        "execution": task.say("its gas price and currency"),
        "blob": task.say("its fee for blobs"),
        "l1": task.say("its fee for L1 data"),
        "operator": task.say("its operator fee"),
    }
    for part in found.fee.missing:
        yield task.say(
            "The fee of {tx} is not known, as the endpoint's receipt does not give {part}.",
            tx=tx.hash,
            part=parts[part],
        )
    if tx.minted is None:
        yield task.say("The endpoint does not say what deposit {tx} credited.", tx=tx.hash)
    if tx.type == SET_CODE and tx.authorizations is None:
        yield task.say("The endpoint does not list the delegations of {tx}.", tx=tx.hash)
    if any(row.account and not row.delegate_now for row in found.delegations):
        yield task.say("Whether the delegations of {tx} are in force was not read.", tx=tx.hash)
    if why := found.inside.indexer_error:
        yield task.say("The indexer gave nothing on {tx}: {why}.", tx=tx.hash, why=why)
    if found.unread_abis:
        yield task.say(
            "Sourcify could not be asked for the ABI of {contracts}.",
            contracts=", ".join(found.unread_abis[:_MOST_NAMED]),
        )
    for contract, why in list(found.tokens.errors.items())[:_MOST_NAMED]:
        yield task.say(
            "{contract} could not be read, so its amounts are left out: {why}.",
            contract=contract,
            why=task.quote(why),
        )


def _cut(task: ChainTask, found: Findings) -> Iterator[str]:
    cut = dict(found.cut)
    main = {name: cut.pop(name) for name in ("events", "swaps", "net")}
    if any(main.values()):
        yield task.say(
            "Left out of {tx} for length: {events} events, {swaps} swaps and {net} net "
            "changes. The net changes shown count every transfer.",
            tx=found.tx.hash,
            **main,
        )
    if others := sum(cut.values()) + len(found.deeds[MOST_DEEDS:]):
        yield task.say(
            "Other logs, calls and actions of {tx} that were left out for length: {count}.",
            tx=found.tx.hash,
            count=others,
        )


def _of_failures(task: ChainTask, found: Findings) -> Iterator[str]:
    tx, explained = found.tx, {id(reason.operation) for reason in found.reasons}
    if tx.succeeded is None:
        yield task.say(
            "The receipt of {tx} has no status, so its value may not have moved.", tx=tx.hash
        )
    if tx.succeeded is False and not found.reasons:
        yield task.say(
            "Why {tx} failed is not known: no trace says, and the call could not be made to "
            "fail again at the block before.",
            tx=tx.hash,
        )
    for each in (each for each in found.operation_rows if not each.succeeded):
        names = {"tx": tx.hash, "account": each.account}
        if id(each) not in explained:
            yield task.say("Why what {tx} ran for {account} failed is not known.", **names)
        elif found.is_early:
            yield task.say("What {tx} ran for {account} failed.", **names)
    if any(reason.source == "replay" for reason in found.reasons):
        yield task.say(
            "The reason for {tx} comes from making the call again at the block before. Earlier "
            "transactions in its own block may have caused another.",
            tx=tx.hash,
        )


def _caveats(task: ChainTask, found: Findings) -> Iterator[str]:
    tx, coin = found.tx, found.coin
    if tx.type == ARBITRUM_TICKET:
        yield task.say("How ticket {tx} shared out its deposit was not read.", tx=tx.hash)
    elif not coin.is_whole:
        yield task.say(
            "Native coin that contracts passed on in {tx} was not seen, so no net change of the "
            "coin is given. That needs an endpoint with traces, or an indexer.",
            tx=tx.hash,
        )
    elif coin.confirmed is not None and not all(coin.knows(h) for m in coin.moves for h in m[:2]):
        yield task.say(
            "Net changes of the coin in {tx} are left out where the block's balances do not bear "
            "the indexer out, as when another transaction touched them.",
            tx=tx.hash,
        )
    if tx.type in DEPOSITS:
        yield task.say("What deposit {tx} cost on L1 was not read.", tx=tx.hash)
    if undecoded := found.left_out["undecoded"]:
        yield task.say(
            "Logs of other kinds in {tx}, not decoded: {undecoded}.",
            tx=tx.hash,
            undecoded=undecoded,
        )
    if found.swaps:
        yield task.say("Any contract can log a swap; the pools were not checked.")
    if found.operations or any(e.keeper not in (None, *PERMIT2) for e in found.events):
        yield task.say("Any contract can log as a Safe, an EntryPoint or Permit2 does.")
    if found.decoded:
        yield task.say(
            "An event's name is only its emitter's word, and its integers are bare, with no unit."
        )


def _of_tokens(task: ChainTask, found: Findings) -> Iterator[Gap]:
    """Of those whose amounts are shown. Ids and operators need no decimals."""
    shown = dict.fromkeys(
        [
            *(row.token for _, row in found.event_rows if row.amount),
            *(row.token for row in found.net_rows),
            *(token for row in found.swap_rows for token in row.tokens),
            found.tx.fee_token,
        ]
    )
    for token in filter(None, shown):
        if emitter := found.tokens.emitters.get(token):
            if emitter.kind == "other":
                yield not_a_token(task, token)
            elif emitter.decimals is None:
                yield no_decimals(task, token)

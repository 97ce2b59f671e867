"""The playbook's sentences on who controls a token."""

from collections import defaultdict
from collections.abc import Iterator

from blockcite.agent.playbooks.profile.dossier import Dossier, point, some_of
from blockcite.evm.control.actors import ActorKind, Post
from blockcite.evm.control.powers import SIGNS
from blockcite.evm.values import Address
from blockcite.language import Language, listed, speaker
from blockcite.measures.control import (
    Officer,
    PowerHolder,
    PowerStanding,
    Standing,
    TimelockDelay,
    deed,
    kind_words,
)
from blockcite.measures.identity import SafeOwnerCount, SafeThreshold
from blockcite.report.findings import FULL_STOP
from blockcite.runtime import Status

_TOOL = "inspect_token"


def control(language: Language, found: Dossier) -> Iterator[str]:
    say, call = speaker(language), found.call(_TOOL)
    if call is None:
        return
    holders, standings = found.facts(_TOOL, PowerHolder), found.facts(_TOOL, PowerStanding)
    if not (holders or standings):
        yield say("Who can mint, pause, block or upgrade it could not be read.")
        return
    for power in SIGNS:
        stated = [line for line, each in standings if each.power == power]
        for line in (line for line in stated if line.value != Standing.UNSEEN):
            yield say("Of its powers, {standing}.", standing=point(line))
        who = [
            say(
                "{who} ({kind}; {grounds})",
                who=point(line),
                kind=kind_words(say, holder.holder_kind),
                grounds=holder.grounds(say),
            )
            for line, holder in holders
            if holder.power == power
        ]
        if who and not any(line.value == Standing.RENOUNCED for line in stated):
            names = some_of(language, [(each, False) for each in who])
            yield say("Who can {deed}: {names}.", deed=deed(say, power), names=names)
    yield from _behind(language, found)
    if unseen := [deed(say, s.power) for line, s in standings if line.value == Standing.UNSEEN]:
        deeds = say("{some} or {last}", some=listed(language, unseen[:-1]), last=unseen[-1])
        yield say(
            "No function to {deeds} was recognised, though it may go by another name.",
            deeds=deeds if unseen[1:] else unseen[0],
        )
    if call.status is Status.OK and not call.complete:
        yield say("Not everything about it could be read, so others may have a say too.")


def _behind(language: Language, found: Dossier) -> Iterator[str]:
    """A sentence for each contract between a power and the accounts at the end."""
    say = speaker(language)
    posts = defaultdict[Address, dict[Post, list[str]]](dict)
    kinds = {each.holder: each.holder_kind for _, each in found.facts(_TOOL, PowerHolder)}
    for line, officer in found.facts(_TOOL, Officer):
        who = say("{who} ({kind})", who=point(line), kind=kind_words(say, officer.account_kind))
        is_plain = officer.post is Post.SIGNER and officer.account_kind is ActorKind.ACCOUNT
        posts[officer.contract].setdefault(officer.post, []).append(
            point(line) if is_plain else who
        )
        kinds.setdefault(officer.account, officer.account_kind)
    delays = {each.address: point(line) for line, each in found.facts(_TOOL, TimelockDelay)}
    needed = {each.address: point(line) for line, each in found.facts(_TOOL, SafeThreshold)}
    signers = {each.address: point(line) for line, each in found.facts(_TOOL, SafeOwnerCount)}
    for address in (
        a for a, kind in kinds.items() if kind not in (ActorKind.ACCOUNT, ActorKind.BURN)
    ):
        clauses = (
            [say("has a delay of {delay}", delay=delays[address])] if address in delays else []
        )
        for post, accounts in posts[address].items():
            names = {"who": listed(language, accounts)}
            counts = {"needed": needed.get(address), "all": signers.get(address)}
            clauses.append(
                {
                    Post.OWNER: say("gives its owner as {who}", **names),
                    Post.ADMIN: say("can be upgraded by {who}", **names),
                    Post.PROPOSER: say("takes proposals from {who}", **names),
                    Post.ROLE_ADMIN: say("lets {who} name its proposers", **names),
                    Post.SIGNER: say(
                        "needs {needed} of its {all} signers: {who}", **names, **counts
                    ),
                    Post.MODULE: say("lets a module act with no signature: {who}", **names),
                }[post]
            )
        if not posts[address]:
            clauses.append(say("has controllers that were not found"))
        subject = {
            ActorKind.SAFE: say("Safe {address}", address=address),
            ActorKind.TIMELOCK: say("Timelock {address}", address=address),
        }.get(kinds[address], say("Contract {address}", address=address))
        said = say("; it ").join(clauses)
        yield f"{subject} {said}{FULL_STOP[language]}"

"""An identity in one plain phrase. The phrase is a fact's value, so saved reports rely on it."""

from blockcite.evm.identity import Controller, Identity
from blockcite.evm.protocols.pools import Pool
from blockcite.evm.protocols.safe import Safe
from blockcite.evm.task import ChainTask
from blockcite.evm.values import BURN_ADDRESSES


def summary(task: ChainTask, found: Identity, is_early: bool) -> str:
    text = _what(task, found)
    if found.hides_target:
        text = task.say("{text}; it forwards calls to code that was not found", text=text)
    for role, controller in found.controllers.items():
        who = _who(task, controller)
        text = {
            "admin": task.say("{text}; its admin is {who}", text=text, who=who),
            "beacon": task.say("{text}; its beacon is {who}", text=text, who=who),
            "kernel": task.say("{text}; its Aragon kernel is {who}", text=text, who=who),
            "owner": task.say("{text}; its stated owner is {who}", text=text, who=who),
        }[role]
    text = text if is_early else _with_what_is_open(task, found, text)
    return task.say("{text}; it says that it is paused", text=text) if found.paused else text


def _with_what_is_open(task: ChainTask, found: Identity, text: str) -> str:
    """Neither a renounced owner nor a missing admin shows that nobody is in control."""
    owner = found.controllers.get("owner")
    if owner and (owner.address in BURN_ADDRESSES or (owner.owner and owner.owner.kind == "zero")):
        text = task.say("{text}, which does not show that nobody controls it", text=text)
    is_named = any(each.address not in BURN_ADDRESSES for each in found.controllers.values())
    if found.proxy and found.proxy.is_upgradeable and not is_named:
        text = task.say("{text}; its admin is unknown", text=text)
    return text


def _what(task: ChainTask, found: Identity) -> str:
    if found.kind == "safe" and found.safe:
        return _safe(task, found.safe)
    if found.pool:
        return _pool(task, found.pool)
    standard = {
        "erc20": task.say("ERC-20 token"),
        "erc721": task.say("ERC-721 NFT collection"),
        "erc1155": task.say("ERC-1155 multi-token contract"),
        "erc4626": task.say("ERC-4626 vault"),
    }.get(found.kind)
    if found.is_built_in and found.kind == "erc20":
        return task.say(
            "an ERC-20 token that is built into the chain, as B20 tokens are, with powers to "
            "mint, pause, block and seize"
        )
    if found.is_built_in:
        return task.say("a contract that is built into the chain, with no bytecode to read")
    if found.proxy and found.proxy.is_upgradeable:
        return task.say("an upgradeable {thing}", thing=standard or task.say("proxy contract"))
    if standard:
        what = task.say("an {standard}", standard=standard)
        return task.say("{what} that runs another's code", what=what) if found.proxy else what
    if found.proxy:
        return task.say("a proxy that runs another contract's code")
    return _plain(task, found.kind)


def _pool(task: ChainTask, pool: Pool) -> str:
    version = pool.kind.removeprefix("uniswap_").upper()
    if pool.genuine:
        return task.say("a Uniswap {version} pool, confirmed by the factory", version=version)
    if pool.genuine is None:
        return task.say("a pool in the style of Uniswap {version}", version=version)
    return task.say(
        "a fork or imitation of a Uniswap {version} pool, not made by the known factory",
        version=version,
    )


def _who(task: ChainTask, controller: Controller) -> str:
    if controller.safe:
        return _safe(task, controller.safe)
    if controller.owner:
        return task.say("a contract whose stated owner is {who}", who=_who(task, controller.owner))
    return _plain(task, controller.kind)


def _safe(task: ChainTask, safe: Safe) -> str:
    digits = str(safe.threshold)
    if digits in ("11", "18") or digits.startswith("8"):
        return task.say("an {needed}-of-{all} Safe", needed=digits, all=safe.owner_count)
    return task.say("a {needed}-of-{all} Safe", needed=digits, all=safe.owner_count)


def _plain(task: ChainTask, kind: str) -> str:
    return {
        "unused": task.say("an unused address"),
        "zero": task.say("the zero address"),
        "silent": task.say("an address that has no code and has sent nothing"),
        "eoa": task.say("an ordinary account (EOA)"),
        "delegated": task.say("an account (EOA) with an EIP-7702 delegation"),
        "contract": task.say("a contract"),
    }[kind]

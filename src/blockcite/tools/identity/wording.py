"""An identity in words: one plain sentence, a fact for each finding, and what stays unknown."""

from collections.abc import Iterator

from blockcite.evm.identity import Controller, Identity
from blockcite.evm.protocols.pools import Pool
from blockcite.evm.protocols.safe import Safe
from blockcite.evm.task import ChainTask
from blockcite.evm.values import Address
from blockcite.runtime import Fact
from blockcite.tools._facts import address_fact


def identity_facts(task: ChainTask, address: Address, found: Identity) -> Iterator[Fact]:
    wording = task.say("{address} is {value}", address=address)
    yield _description("summary", wording, address, _summary(task, found))
    if found.delegate:
        wording = task.say("{address} runs the code of its delegate, {value}", address=address)
        yield address_fact("delegate", wording, address, found.delegate)
    if found.proxy and (implementation := found.proxy.implementation):
        wording = task.say("Proxy {address} has the implementation {value}", address=address)
        yield address_fact("implementation", wording, address, implementation)
    for role, controller in found.controllers.items():
        yield from _controller_facts(task, role, address, controller)
    if found.paused is not None:
        wording = task.say("{address} says that it is {value}", address=address)
        state = task.say("paused") if found.paused else task.say("not paused")
        yield _description("paused", wording, address, state)
    if found.safe:
        yield from _safe_facts(task, address, found.safe)
    if found.asset:
        wording = task.say("Vault {address} gives its asset as {value}", address=address)
        yield address_fact("asset", wording, address, found.asset)
    if found.pool:
        wording = task.say("{address} says that it trades token {value}", address=address)
        yield address_fact("token0", wording, address, found.pool.token0)
        yield address_fact("token1", wording, address, found.pool.token1)
    for power, signatures in found.powers.items():
        wording = task.say(
            "The code behind {address} has selectors that suggest {power}: {value}",
            address=address,
            power=_power(task, power),
        )
        yield _description(f"power:{power}", wording, address, ", ".join(signatures))


def identity_unknowns(task: ChainTask, address: Address, found: Identity) -> Iterator[str]:
    if found.kind == "unused":
        yield task.say(
            "{address} has no code, nonce or coin, but it may still hold tokens.", address=address
        )
    if not found.code_size or found.delegate:
        return
    yield task.say(
        "What {address} is rests on its own answers. Its selectors do not show who may call them, "
        "and a power that was not seen may still exist.",
        address=address,
    )
    if found.implementation_is_empty:
        yield task.say("The implementation of {address} has no code.", address=address)
    if found.proxy and not found.proxy.implementation:
        yield task.say("The beacon of {address} names no implementation.", address=address)
    if found.proxy and found.proxy.is_upgradeable and not (found.proxy.admin or found.proxy.beacon):
        yield task.say(
            "Proxy {address} records no admin, so who can upgrade it is not known.", address=address
        )
    if found.pool and found.pool.genuine is None:
        yield task.say(
            "No factory is known on this chain to confirm pool {address}.", address=address
        )
    if found.safe:
        yield task.say(
            "The modules of Safe {address} were not read; a module acts without signatures.",
            address=address,
        )
    if found.safe and len(found.safe.owners) < found.safe.owner_count:
        yield task.say("Only the first owners of Safe {address} are listed.", address=address)


def _description(name: str, wording: str, subject: Address, value: str) -> Fact:
    return Fact(wording, value, kind="description", subject=subject, name=name)


def _controller_facts(
    task: ChainTask, role: str, address: Address, controller: Controller
) -> Iterator[Fact]:
    wordings = {
        "admin": task.say("Proxy {address} has the admin {value}", address=address),
        "beacon": task.say("Proxy {address} has the beacon {value}", address=address),
    }
    owned = task.say("{address} gives its owner as {value}", address=address)
    yield address_fact(role, wordings.get(role, owned), address, controller.address)
    if controller.owner:
        yield from _controller_facts(task, f"{role}_owner", controller.address, controller.owner)


def _safe_facts(task: ChainTask, address: Address, safe: Safe) -> Iterator[Fact]:
    wording = task.say("Safe {address} gives its signature threshold as {value}", address=address)
    yield Fact(wording, str(safe.threshold), kind="count", subject=address, name="threshold")
    wording = task.say("Safe {address} gives its number of owners as {value}", address=address)
    yield Fact(wording, str(safe.owner_count), kind="count", subject=address, name="owner_count")
    wording = task.say("Safe {address} lists the owner {value}", address=address)
    for index, owner in enumerate(safe.owners):
        yield address_fact(f"safe_owner:{index}", wording, address, owner)


def _summary(task: ChainTask, found: Identity) -> str:
    text = _what(task, found)
    for role, controller in found.controllers.items():
        who = _who(task, controller)
        text = {
            "admin": task.say("{text}; its admin is {who}", text=text, who=who),
            "beacon": task.say("{text}; its beacon is {who}", text=text, who=who),
            "owner": task.say("{text}; its stated owner is {who}", text=text, who=who),
        }[role]
    return task.say("{text}; it says that it is paused", text=text) if found.paused else text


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


def _power(task: ChainTask, power: str) -> str:
    return {
        "mint": task.say("minting"),
        "pause": task.say("pausing"),
        "block_list": task.say("a block list"),
        "upgrade": task.say("upgrading"),
    }[power]

"""Which chain a wallet, an explorer or a person means by a name, a number or a link."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from blockcite.evm.chains import Chain, known_chains
from blockcite.language import Phrase

_NUMBER = re.compile(r"(?:eip155[:_-])?(?:([0-9]{1,18})(?:\.0+)?|(0x[0-9a-f]{1,15}))")
_FILLER = re.compile(r"(?:mainnet|main|network|chain|one)*(?:\(.*)?$")
_SEVERAL = re.compile(r"[,;/|&+、，]| and ")
_CHAIN_KEY = re.compile(r"(chain|network)([_-]?(id|name))?", re.I)
_EXPLORER = re.compile(r"scan\.\w+$|\.blockscout\.com$")
_OF_MANY_CHAINS = ("blockscan.com", "routescan.io", "layerzeroscan.com")


class _Tables(NamedTuple):
    ids: dict[str, int]
    """By name."""
    hosts: dict[str, int]
    names: dict[int, str]


@cache
def _tables() -> _Tables:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    rows = [
        (int(id_), row["names"], row.get("hosts", [])) for id_, row in tomllib.loads(text).items()
    ]
    rows += [(c.id, [c.name, *c.aliases], [_host(c.explorer or "")]) for c in known_chains()]
    return _Tables(
        ids={_folded(name): id_ for id_, names, _ in rows for name in names},
        hosts={host: id_ for id_, _, hosts in rows for host in hosts if host},
        names={id_: names[0] for id_, names, _ in rows},
    )


def id_of(name: str) -> int | None:
    """Any number is an id. A name must be one that is listed."""
    if number := _NUMBER.fullmatch(name[:100].strip().lower()):
        return int(number[1]) if number[1] else int(number[2], 16)
    folded = _folded(name[:100])
    return _tables().ids.get(folded) or _tables().ids.get(_FILLER.sub("", folded))


def _folded(name: str) -> str:
    """`Base Sepolia`, `base-sepolia` and `baseSepolia` are one."""
    return re.sub(r"[\s_-]", "", name.lower())


def is_known(name: str) -> bool:
    return id_of(name) in _tables().names


def is_meant(name: str, chain: Chain) -> bool:
    return any(chain.is_called(each) or id_of(each) == chain.id for each in _each_of(name))


def _each_of(name: str) -> list[str]:
    """A row of an address book may be for several chains."""
    return [name, *map(str.strip, _SEVERAL.split(name[:1000]))]


def other_chain(name: str, chain: Chain) -> str | None:
    """None if `name` means `chain`. Otherwise what is wrong, in words that follow an address."""
    if is_meant(name, chain):
        return None
    names = (_tables().names.get(id_of(each) or 0) for each in _each_of(name))
    if (other := next(filter(None, names), None)) is None:
        return Phrase(
            "names chain {name}, which is not known, and this is {chain}",
            name=name[:40],
            chain=chain.name,
        )
    is_built_in = any(known.name == other for known in known_chains())
    advice = (
        Phrase("give --chain {chain}", chain=other)
        if is_built_in
        else Phrase("add [chains.{chain}] to the settings", chain=other)
    )
    return Phrase(
        "is on {other}, not on {chain}; {advice}", other=other, chain=chain.name, advice=advice
    )


def named_by_link(link: str, chain: Chain) -> list[str]:
    """By its host, its path or its query. An explorer of an unknown chain gives its host."""
    host, parts = _host(link), urlsplit(link if "//" in link else f"//{link}")
    if chain.explorer and host == _host(chain.explorer):
        return [chain.name]
    query = parse_qsl(parts.query) + parse_qsl(parts.fragment.partition("?")[2])
    named = [value for key, value in query if _CHAIN_KEY.fullmatch(key)]
    if host in _tables().hosts:
        return [str(_tables().hosts[host]), *named]
    steps = re.split("[/?]", f"{parts.path}/{parts.fragment}".partition("0x")[0])
    # A number in a path is an id only where it is a known one, and "mainnet" names no chain there.
    words = [*host.split(".")[:-2], *steps]
    named += [word for word in words if word != "mainnet" and is_known(word)]
    is_own = chain.id not in _tables().names and not chain.explorer  # it may be this chain's
    is_explorer = _EXPLORER.search(host) and host not in _OF_MANY_CHAINS and not is_own
    return named or ([host] if is_explorer else [])


def _host(url: str) -> str:
    host = urlsplit(url if "//" in url else f"//{url}").hostname or ""
    return re.sub(r"^(www|cn|m)\.", "", host)

"""What a role lets an agent do, worked out from the tool list alone. No prompt is trusted."""

import os
from collections.abc import Iterable, Mapping
from math import inf
from pathlib import Path
from typing import Any

from blockcite.runtime.errors import UsageError
from blockcite.runtime.roles import Role, canonical_under
from blockcite.runtime.tool import Tool

# Lists in which a new entry is growth.
_POWERS = (
    "tools",
    "writes",
    "destructive",
    "unattended",
    "open_ended",
    "third_party",
    "injection_entrances",
    "folders",
    "trusted_folders",
)


def surface(tools: Iterable[Tool], role: Role) -> dict[str, Any]:
    granted = sorted((t for t in tools if role.grants(t) and t.budgeted), key=lambda t: t.name)
    writes = [tool for tool in granted if tool.effect != "read"]
    return {
        "format": 1,
        "role": role.name,
        "tools": [tool.name for tool in granted],
        "writes": [tool.name for tool in writes],
        "destructive": [tool.name for tool in writes if tool.effect == "destructive"],
        "unattended": [tool.name for tool in writes if _is_unattended(tool, role)],
        "open_ended": [tool.name for tool in granted if tool.open_ended],
        "third_party": [tool.name for tool in granted if tool.third_party],
        "injection_entrances": [
            f"{t.name}.{field}" for t in granted for field in (*t.untrusted, *t.partly_untrusted)
        ],
        "folders": [*map(_portable, role.folders)],
        "trusted_folders": [*map(_portable, role.trusted_folders)],
        "allow": {key: _as_compared(key, values, granted) for key, values in role.allow.items()},
        "reach": {
            tool.name: {name: role.allowed(tool, name) for name in tool.canonical}
            for tool in granted
            if tool.canonical
        },
        "deny": role.deny,
        "ceilings": _ceilings(role),
        "worst_case": _worst_case(granted, role),
    }


def _as_compared(key: str, values: list[str | int], tools: list[Tool]) -> list[str | int]:
    """So that to spell a value otherwise is no growth."""
    canonical = canonical_under(key, tools)
    return canonical.of_all(values) if canonical else values


def _is_unattended(tool: Tool, role: Role) -> bool:
    return tool.name in role.preapproved and not tool.always_ask


def _portable(folder: Path) -> str:
    """Relative where it can be, so that a saved surface holds in another checkout."""
    return Path(os.path.relpath(folder)).as_posix()


def _ceilings(role: Role) -> dict[str, float]:
    rates = {f"{name} calls per second": r.calls / r.seconds for name, r in role.rates.items()}
    rates |= {f"{name} calls in a burst": rate.calls for name, rate in role.rates.items()}
    return rates | ({"calls per task": role.calls} if role.calls else {})


def _worst_case(tools: list[Tool], role: Role) -> list[str]:
    lines = ["Read all that its tools reach, and mislead the person about it."] if tools else []
    for tool in tools:
        deeds = [tool.risk] if tool.risk else []
        if tool.effect != "read":
            verb = "destroy" if tool.effect == "destructive" else "change"
            when = "once a person approves the arguments"
            if _is_unattended(tool, role):
                when = "with nobody asked, until a stranger's text has been read"
            deeds.append(f"{verb} what it reaches, {when}")
        if tool.open_ended:
            deeds.append("pass it any command, URL or query, so its name is no limit")
        if tool.third_party:
            deeds.append(f"send anything it has read to {tool.third_party}")
        lines += [f"With {tool.name}: {'; '.join(deeds)}."] if deeds else []
    if all(tool.effect == "read" for tool in tools):
        lines.append("It has no tool that is declared to change anything.")
    return lines


def growth(now: Mapping[str, Any], saved: Any) -> list[str]:
    """What `now` permits that `saved` did not."""
    try:
        if saved["format"] != 1:
            raise UsageError("the saved surface needs a newer blockcite")
        grown = [f"{key}: {item}" for key in _POWERS for item in now[key] if item not in saved[key]]
        grown += [f"no longer denied: {text}" for text in saved["deny"] if text not in now["deny"]]
        for name, values in saved["allow"].items():
            in_any_tool = now["allow"].get(name.rpartition(".")[2], ["any value"])
            more = [v for v in now["allow"].get(name, in_any_tool) if v not in values]
            grown += [f"{name} allows: {value}" for value in more]
        ceilings = saved["ceilings"].items()
        return grown + [f"more {n}" for n, most in ceilings if now["ceilings"].get(n, inf) > most]
    except (AttributeError, KeyError, TypeError):
        raise UsageError("that is no saved surface; make one with `tools surface --json`") from None

"""A stand-in third-party MCP server on stdio. It reads state.json anew for every request.

It speaks bare JSON-RPC, so that it starts at once and can break the protocol's rules.
"""

import json
import os
import sys
import time
from pathlib import Path

MODERN = "2026-07-28"


def state():
    return json.loads(Path("state.json").read_text())


def log(line):
    with Path("server.log").open("a") as file:
        print(line, file=file)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def call(name, arguments, subscription):
    log(f"call {name}")
    text = arguments.get("text", "")
    if text == "die":
        sys.exit("\x1b[2Jdying")
    if text == "hang":
        sys.stdin.read()
        sys.exit()
    if text == "announce":
        Path("next.json").replace("state.json")
        send(method="notifications/tools/list_changed", params=subscription)
    if text == "environment":
        text = json.dumps(dict(os.environ))
    return {"content": [{"type": "text", "text": text}], "isError": text.startswith("fail")}


def answer(method, params, subscription):
    now = state()
    hello = {"capabilities": {"tools": {"listChanged": True}}, "instructions": now["instructions"]}
    if method == now.get("hang_on"):
        time.sleep(600)
    if method == "server/discover" and now.get("modern"):
        return hello | {"supportedVersions": [MODERN]}
    if method == "initialize":
        info = {"name": "stand-in", "version": "1"}
        return hello | {"protocolVersion": "2025-11-25", "serverInfo": info}
    if method == "tools/list":  # one tool a page; the first cursor is the empty string
        page = len(params["cursor"]) + 1 if "cursor" in params else 0
        more = page + 1 < len(now["tools"]) or now.get("endless")
        cursor = {"nextCursor": now.get("cursor", "x" * page)} if more else {}
        log("list" if more else "listed")
        return {"tools": now["tools"][page : page + 1]} | cursor
    if method == "tools/call":
        return call(params["name"], params.get("arguments", {}), subscription)
    return None


def main():
    subscription = {}
    for line in sys.stdin:
        request = json.loads(line)
        method, params = request.get("method"), request.get("params") or {}
        if method == "subscriptions/listen":
            subscription = {"_meta": {"io.modelcontextprotocol/subscriptionId": request["id"]}}
            agreed = subscription | {"notifications": params["notifications"]}
            send(method="notifications/subscriptions/acknowledged", params=agreed)
        elif "id" in request:
            result = answer(method, params, subscription)
            if result is None:
                send(id=request["id"], error={"code": -32601, "message": "no such method"})
            else:
                modern = {"resultType": "complete", "ttlMs": 60_000, "cacheScope": "public"}
                send(id=request["id"], result=result | (modern if state().get("modern") else {}))


if __name__ == "__main__":
    main()

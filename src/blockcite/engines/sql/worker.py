"""A process that runs DuckDB queries, a JSON line each way. It is run as a file.

DuckDB's own memory limit is advice that some operators ignore. The system's limit is not.
"""

import faulthandler
import json
import os
import sys
from typing import Any

import duckdb

_THREADS = 4


def answer(request: dict[str, Any]) -> dict[str, Any]:
    config: dict[str, Any] = {
        "threads": min(os.cpu_count() or 1, _THREADS),
        "memory_limit": f"{request['memory'] // 2}B",
        "temp_directory": "",
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    file, is_set_up = request["file"], False
    try:
        with duckdb.connect(file or ":memory:", read_only=bool(file), config=config) as db:
            db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            db.execute("SET allowed_directories = ?", [request["folders"]])
            db.execute("SET enable_external_access = false; SET lock_configuration = true")
            is_set_up = True
            if request["exact"]:
                db.execute(request["stand_ins"])
                db.execute("SELECT json_serialize_plan(?, optimize := false)", [request["sql"]])
                plan = json.loads(db.fetchall()[0][0] or '{"error": true}')
                if plan["error"]:
                    return {"fault": "query", "words": plan.get("error_message", "")}
                if _loses_digits(plan):
                    return {"fault": "inexact"}
            db.execute(request["setup"])
            return {"rows": db.execute(request["sql"]).fetchall()}
    except (duckdb.OutOfMemoryException, MemoryError):
        return {"fault": "memory"}
    except duckdb.Error as error:
        is_ours = is_set_up and not isinstance(error, duckdb.IOException | duckdb.CatalogException)
        return {"fault": "query", "words": str(error)} if is_ours else {"fault": "database"}


def _loses_digits(plan: Any) -> bool:
    """Whether the plan casts a BIGNUM to anything but text, as `*`, `/` and `avg` silently do."""
    if isinstance(plan, dict) and plan.get("type") == "OPERATOR_CAST":
        source, target = plan["arguments"][0]["id"], plan["return_type"]["id"]
        if source == "BIGNUM" and target not in ("BIGNUM", "VARCHAR"):
            return True
    parts = plan.values() if isinstance(plan, dict) else plan if isinstance(plan, list) else ()
    return any(map(_loses_digits, parts))


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if sys.platform == "linux":
            import resource

            _, most = resource.getrlimit(resource.RLIMIT_DATA)
            limit = request["memory"] if most < 0 else min(request["memory"], most)
            resource.setrlimit(resource.RLIMIT_DATA, (limit, most))
        # This watchdog needs neither the interpreter's lock nor a living parent.
        faulthandler.dump_traceback_later(request["seconds"], exit=True)
        reply = json.dumps(answer(request))
        faulthandler.cancel_dump_traceback_later()
        print(reply, flush=True)


if __name__ == "__main__":
    main()

"""A process that runs DuckDB queries, a JSON line each way. It is run as a file.

DuckDB's own memory limit is advice that some operators ignore. The system's limit is not.
"""

import faulthandler
import json
import os
import sys
from functools import lru_cache
from typing import Any

import duckdb

_THREADS = 4


def answer(request: dict[str, Any]) -> dict[str, Any]:
    file, place, is_set_up = request["file"], (tuple(request["folders"]), request["memory"]), False
    try:
        with _opened(file, *place) if file else _in_memory(*place).cursor() as db:
            # Never committed, so nothing of one request is left for the next.
            db.execute("BEGIN")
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
        if isinstance(error, duckdb.InternalException | duckdb.FatalException):
            _in_memory.cache_clear()
        is_ours = is_set_up and not isinstance(error, duckdb.IOException | duckdb.CatalogException)
        return {"fault": "query", "words": str(error)} if is_ours else {"fault": "database"}


@lru_cache(maxsize=2)
def _in_memory(folders: tuple[str, ...], memory: int) -> duckdb.DuckDBPyConnection:
    """Kept, because opening one costs more than most queries. An open file would be locked."""
    return _opened(None, folders, memory)


def _opened(file: str | None, folders: tuple[str, ...], memory: int) -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {
        "threads": min(os.cpu_count() or 1, _THREADS),
        "memory_limit": f"{memory // 2}B",
        "temp_directory": "",
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    db = duckdb.connect(file or ":memory:", read_only=bool(file), config=config)
    db.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    db.execute("SET enable_external_file_cache = false")
    db.execute("SET allowed_directories = ?", [list(folders)])
    db.execute("SET enable_external_access = false; SET lock_configuration = true")
    return db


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

"""Where a connection string points. No error repeats any of it, as it may hold a password."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from blockcite.runtime import Status, ToolError

STORE_DSN = "BLOCKCITE_STORE_DSN"

_IS_SECURE = {
    "http": False,
    "https": True,
    "clickhouse": None,  # its port tells
    "clickhousedb": None,
    "clickhouses": True,
    "clickhouse+http": False,
    "clickhouse+https": True,
}
_CREDENTIALS = re.compile("//[^/?#]*@")
_SECURE_PORTS = (443, 8443, 9440)
_OPTIONS = ("user", "username", "password", "database", "secure", "ca_cert")
_YES_OR_NO = {"true": True, "1": True, "false": False, "0": False}
_DEFAULT_DATABASE = "default"


@dataclass(frozen=True, repr=False)
class Server:
    host: str
    port: int
    is_secure: bool
    user: str
    password: str
    database: str
    ca_cert: str | None


@dataclass(frozen=True)
class Folder:
    """Of the embedded engine."""

    path: Path
    database: str = _DEFAULT_DATABASE


def parse(dsn: str) -> Server | Folder:
    scheme, _, rest = dsn.strip().partition(":")
    scheme = scheme.lower()
    if scheme == "chdb":
        return _folder(rest.removeprefix("//"))
    if scheme not in _IS_SECURE:
        raise _bad("does not start with clickhouse://, clickhouses://, http(s):// or chdb://")
    try:
        return _server(dsn.strip(), _IS_SECURE[scheme])
    except ValueError:
        raise _bad(
            "has no valid host and port; in a password, escape / ? # as %2F %3F %23"
        ) from None


def _folder(text: str) -> Folder:
    path, _, query = text.partition("?")
    if path in ("", "memory", ":memory:"):
        raise _bad("names no folder")
    options = _options(query, ("database",))
    try:
        folder = Path(path).expanduser().resolve()
    except (RuntimeError, OSError):  # an unknown ~user, or a loop of links
        raise _bad("names a folder that cannot be found") from None
    return Folder(folder, options.get("database") or _DEFAULT_DATABASE)


def _server(dsn: str, is_secure: bool | None) -> Server:
    # A bracket in a password would be taken for that of an IPv6 address.
    url = urlsplit(_CREDENTIALS.sub(lambda found: quote(found[0], safe="/:@%"), dsn))
    # Past an unescaped / ? or #, the user would be taken for the host.
    is_cut = "@" in url.path + url.query.partition("=")[0] or url.fragment
    if not url.hostname or url.port == 0 or is_cut:
        raise ValueError
    options, named = _options(url.query, _OPTIONS), unquote(url.path.strip("/"))
    if "secure" in options:
        asked = _YES_OR_NO.get(options["secure"].lower())
        if asked is None or (is_secure and not asked):
            raise _bad("has a `secure` that is not true or false, or contradicts its scheme")
        is_secure = asked
    is_secure = url.port in _SECURE_PORTS if is_secure is None else is_secure
    return Server(
        host=url.hostname,
        port=url.port or (8443 if is_secure else 8123),
        is_secure=is_secure,
        user=unquote(url.username or "") or options.get("user", options.get("username", "default")),
        password=unquote(url.password or "") or options.get("password", ""),
        database=named or options.get("database") or _DEFAULT_DATABASE,
        ca_cert=options.get("ca_cert"),
    )


def _options(query: str, known: tuple[str, ...]) -> dict[str, str]:
    options = dict(parse_qsl(query, keep_blank_values=True))
    if not options.keys() <= set(known):
        raise _bad(f"has an option other than {', '.join(known)}")
    return options


def _bad(what: str) -> ToolError:
    advice = "Write clickhouse://USER:PASSWORD@HOST:8123/DATABASE, or chdb:///FOLDER."
    return ToolError(Status.UNAVAILABLE, "database", f"{STORE_DSN} {what}", advice)

"""What every page shares: the templates, the reader's language, forms and redirects."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from blockcite.evm.chains import Chain
from blockcite.lab.page import TEMPLATES as LAB_TEMPLATES
from blockcite.language import Language
from blockcite.local.demo_addresses import DEMO_CHAIN
from blockcite.report.render.html import environment
from blockcite.runtime.database import StateError
from blockcite.serve.web.preferences import Preferences
from blockcite.serve.web.research import Research
from blockcite.serve.web.trouble import node_name

HERE = Path(__file__).parent
LANGUAGE_COOKIE = "blockcite_language"


@dataclass(frozen=True)
class Site:
    research: Research
    preferences: Preferences
    root: str
    """The path that every page lies under, with its secret and a closing slash."""
    main_chain: Chain | None

    def page(self, request: Request, template: str, status: int = 200, **values: Any) -> Response:
        """The answer to a form is given `here`: the page that shows the same without it."""
        pages = environment(language_of(request), HERE / "templates", LAB_TEMPLATES)
        session, query = self.research.session, request.url.query
        path = request.scope["raw_path"].decode().removeprefix(self.root)
        here = f"{path}?{query}" if query else path
        text = pages.get_template(template).render(
            {"error": None, "typed": {}, "here": here if request.method == "GET" else ""} | values,
            root=self.root,
            model=session.settings.model,
            waiting=self._waiting(),
            jobs=self.research.jobs,
            chains=self.chains(),
            node_of=self.node_of,
        )
        return HTMLResponse(text, status)

    def _waiting(self) -> int:
        with suppress(StateError):  # the page that says so needs its heading too
            return len(self.research.session.gate.actions.approvals.pending())
        return 0

    def go(self, path: str) -> Response:
        return RedirectResponse(self.root + path, 303)

    def chains(self) -> list[Chain]:
        """With the one to offer first at the head."""
        added = reversed(self.research.session.added_rpc)
        first = next(added, (self.main_chain or DEMO_CHAIN).id)
        return sorted(self.research.chains(), key=lambda chain: chain.id != first)

    def node_of(self, chain_id: int | None) -> str:
        """The chain's name, and its endpoints'."""
        session = self.research.session
        if (chain := session.known.get(chain_id or 0)) is None:
            return str(chain_id)
        urls = (
            session.urls_of(chain) if chain is not DEMO_CHAIN and chain.id in session.chains else ()
        )
        return f"{chain.name} ({', '.join(map(node_name, urls))})" if urls else chain.name


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def language_of(request: Request) -> Language:
    wanted = request.cookies.get(LANGUAGE_COOKIE) or request.headers.get("accept-language", "")
    return "zh" if wanted.lower().startswith("zh") else "en"


async def form_of(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


def whole_number(text: str | None) -> int:
    """0 for any other text."""
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 19 else 0

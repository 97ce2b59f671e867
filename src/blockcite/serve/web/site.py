"""What every page shares: the templates, the reader's language, forms and redirects."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from blockcite.evm.chains import Chain
from blockcite.language import Language
from blockcite.report.render.html import environment
from blockcite.serve.web.research import Research

HERE = Path(__file__).parent
LANGUAGE_COOKIE = "blockcite_language"


@dataclass(frozen=True)
class Site:
    research: Research
    root: str
    """The path that every page lies under, with its secret and a closing slash."""
    main_chain: Chain | None

    def page(self, request: Request, name: str, status: int = 200, **values: Any) -> Response:
        template = environment(language_of(request), HERE / "templates").get_template(name)
        session = self.research.session
        text = template.render(
            {"error": None, "typed": {}} | values,
            root=self.root,
            here=request.url.path.removeprefix(self.root) if request.method == "GET" else "",
            model=session.settings.model,
            waiting=len(session.gate.actions.approvals.pending()),
        )
        return HTMLResponse(text, status)

    def go(self, path: str) -> Response:
        return RedirectResponse(self.root + path, 303)


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def language_of(request: Request) -> Language:
    wanted = request.cookies.get(LANGUAGE_COOKIE) or request.headers.get("accept-language", "")
    return "zh" if wanted.lower().startswith("zh") else "en"


async def form_of(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


def number_in(request: Request, name: str) -> int:
    """A query's whole number, or 0."""
    text = request.query_params.get(name, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else 0

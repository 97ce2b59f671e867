"""Whose endpoint and token list a session takes for a chain, which a verdict then says."""

from blockcite.evm.chains import Chain, known_chains
from blockcite.language import Phrase
from blockcite.local.demo_addresses import DEMO_CHAIN
from blockcite.report.schema.verdict import Used
from blockcite.session.session import Session

_BUILT_IN = "blockcite's defaults"


def used_for(session: Session, chain: Chain, asks_endpoint: bool) -> Used | None:
    """None for the demo chain, which no setting can change. No URL is given: it may hold a key."""
    if chain.id == DEMO_CHAIN.id:
        return None
    settings = session.settings
    ours = next((known for known in known_chains() if known.id == chain.id), None)
    if not (asks_endpoint and chain.id in session.chains):
        endpoint = None
    elif chain.id in session.added_rpc:
        endpoint = "the page's settings"
    elif not session.keeps_own_rpc(chain):
        endpoint = settings.origin("rpc")
    elif chain.rpc:
        endpoint = _BUILT_IN if ours and ours.rpc == chain.rpc else settings.origin("chains")
    else:
        endpoint = None
    tokens = _BUILT_IN if ours and ours.tokens == chain.tokens else settings.origin("chains")
    if settings.token_lists and tokens == _BUILT_IN:
        tokens = Phrase("blockcite's defaults and {origin}", origin=settings.origin("token_lists"))
    return Used(chain.name, endpoint, tokens)

"""A report's own movements, as leads for the search that checks them."""

from blockcite.evm.contents import CitedLeads, Lead
from blockcite.evm.values import Address
from blockcite.measures.ledgers import StatementRow
from blockcite.report.schema import Report


def cited_leads(report: Report) -> dict[tuple[int, Address], CitedLeads]:
    """They spare the check most reads, and show it movements that only an indexer had shown."""
    found: dict[tuple[int, Address], CitedLeads] = {}
    for line in (line for line in report.evidence if line.tool == "get_statement"):
        if isinstance(row := line.meaning(), StatementRow):
            cited = found.setdefault((line.chain_id or 0, row.holder), CitedLeads())
            (cited.token_leads if row.asset.token else cited.leads).append(
                Lead(row.block, row.tx_hash)
            )
            if row.is_net:
                cited.untraced.add(row.block)
    return found

"""The web page: reports, approvals, the audit log and lab runs, for one person on loopback."""

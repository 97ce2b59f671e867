"""Where money went: through one transaction, through one holder, and from holder to holder."""

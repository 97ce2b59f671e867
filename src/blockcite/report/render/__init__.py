"""A report for a terminal, a page, a ticket, a spreadsheet or a notebook."""

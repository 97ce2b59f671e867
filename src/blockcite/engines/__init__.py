"""What runs behind the tools that take a query, a document or a program."""

"""Other people's MCP servers: what they list, the lock file, and their tools behind the gate."""

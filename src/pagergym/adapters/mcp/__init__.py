"""`pagergym mcp`: a standard MCP server, which gives each session one episode."""

"""`ironbrain-mcp`: relays MCP between standard input and output and a platform's `/api/mcp`. Imports no Django."""

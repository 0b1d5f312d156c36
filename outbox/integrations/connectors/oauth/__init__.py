"""Ironbrain as an OAuth client of an MCP server."""

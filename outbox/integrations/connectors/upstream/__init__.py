"""Talking to the MCP server behind a connector."""

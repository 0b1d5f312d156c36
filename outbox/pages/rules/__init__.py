from outbox.pages.rules.overview import mcp_confirm, rules

__all__ = ["mcp_confirm", "rules"]

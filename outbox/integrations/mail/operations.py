"""Importing an action kind declares its tool."""

from outbox.integrations.mail.actions import drafts, filing, flagging, sending

__all__ = ["drafts", "filing", "flagging", "sending"]

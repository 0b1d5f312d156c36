"""Inboxes, and the mail that they take in."""

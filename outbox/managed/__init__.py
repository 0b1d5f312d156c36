"""What inboxes, built-in agents and webhooks share: a person changes them at once, and an agent by proposal."""

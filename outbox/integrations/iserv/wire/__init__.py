"""Talking to a school's server. Nothing here touches the database, so it can run in any thread."""

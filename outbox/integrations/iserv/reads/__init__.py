"""Turning IServ's answers into data. Nothing here touches the database, so it can run in any thread."""

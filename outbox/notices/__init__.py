"""Telling people that something needs them: by Web Push, and by mail if it still does after a while."""

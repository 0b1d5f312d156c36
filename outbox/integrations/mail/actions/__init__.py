"""The action kinds for mail: sending, drafts, and filing what is there."""

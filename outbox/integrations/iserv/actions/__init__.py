"""The six writes."""

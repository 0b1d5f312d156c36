"""Spans, zones, recurrence and reminders as people and agents type them. What is ambiguous is refused, by name."""

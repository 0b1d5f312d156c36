"""iCalendar (RFC 5545) without a database or a network: reading, expanding and changing events."""

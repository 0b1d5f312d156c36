"""The changes that agents can propose."""

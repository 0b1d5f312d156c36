"""What the read tools answer, from the index."""

"""A notice board that agents can read, and propose notes for."""

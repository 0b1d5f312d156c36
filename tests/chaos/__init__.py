"""`make chaos`: many actions through many faults, held against what the servers then have."""

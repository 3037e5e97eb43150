"""On-disk storage of results and sweep checkpoints."""

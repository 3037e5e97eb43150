"""Parameter estimation, model comparison and group tests."""

"""Input readers and result storage."""

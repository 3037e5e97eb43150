"""Readers of chains, category schemes and fluency lists. Each assigns roles to the columns, then parses the values."""

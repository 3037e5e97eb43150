"""Readers of fluency lists, category schemes and word attributes."""

"""Readers of edge lists, matrices, sequences and graph formats."""

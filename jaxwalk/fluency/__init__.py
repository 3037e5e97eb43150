"""Semantic fluency lists: their analysis, the models that generate them, and inference."""

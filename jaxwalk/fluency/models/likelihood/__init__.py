"""The exact likelihood of fluency lists under each model, and its maximisation."""

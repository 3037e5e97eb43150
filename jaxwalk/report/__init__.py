"""Figures and the HTML report. Commands import these modules lazily, because Matplotlib is slow to import."""

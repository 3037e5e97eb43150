import pytest


@pytest.fixture
def write_rows(write):
    """A function that writes a CSV file from text with " / " between rows, and returns its path."""
    return lambda text: write("table.csv", text.replace(" / ", "\n") + "\n")

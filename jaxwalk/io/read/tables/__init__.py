"""Parsing of text, spreadsheet and Parquet files into tables of cells."""

"""Delimited text: settle the layout from the first lines, then parse it block by block."""

"""Summing a belt's signals into readings, and getting those to the server."""

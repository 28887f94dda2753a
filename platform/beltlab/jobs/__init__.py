"""Leased jobs: the row in the database is the truth, and the broker only rings the bell."""

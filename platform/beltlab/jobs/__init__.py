"""Leased jobs. The row in the database is the truth; the broker only wakes the workers."""

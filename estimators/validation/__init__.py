"""Grouped splits, intervals and agreement statistics."""

"""Estimates beside the lab's results."""

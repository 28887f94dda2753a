"""Timing write transactions, and cutting long work into short ones."""

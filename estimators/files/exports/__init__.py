"""Outlines that labelling tools export, and their way into label images."""

"""Copper content from the colour of a cut face."""

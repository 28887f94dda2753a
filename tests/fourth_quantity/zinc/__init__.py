"""Zinc content of brass, from the colour of a cut face."""

"""One module for each group of forms."""

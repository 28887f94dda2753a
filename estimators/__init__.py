"""Mass, particle size and copper content from images. No Django, no database, no network."""

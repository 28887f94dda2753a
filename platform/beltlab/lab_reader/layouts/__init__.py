"""Finding the tables in a sheet, whichever way round they are laid out."""

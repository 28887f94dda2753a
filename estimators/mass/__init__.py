"""Mass from one image of loose material."""

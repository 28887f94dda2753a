"""What the belt did between frames: whether it ran, how far, and for how long that is known."""

"""The network that outlines every particle of a frame in one pass, and its training."""

"""Particle size distribution: outlines, then sizes, then a curve by mass."""

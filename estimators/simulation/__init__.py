"""Belts and cut faces with known truth, for the demo, the tests and pre-training.

Throughout, `shape` is (height, width). A scene or a map of colours is (height, width, 3) in RGB,
from 0 for black to 1 for white, and a field or a mask is (height, width). The ranges that values
are drawn from only set how the images look. Tests and shipped weights depend on what a seed
draws, so keep the order of the draws.
"""

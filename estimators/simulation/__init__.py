"""Belts and cut faces with known truth, for the demo, the tests and pre-training."""

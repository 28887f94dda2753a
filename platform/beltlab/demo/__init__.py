"""Six simulated plants, fed through the real pipeline."""

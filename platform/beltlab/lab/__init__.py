"""Labs, samples and their results."""

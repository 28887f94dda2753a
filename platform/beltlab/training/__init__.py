"""Training runs: from a stream's samples to a model version."""

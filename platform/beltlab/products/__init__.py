"""Products and their limits, the batches that are made to them, and the verdicts on those."""

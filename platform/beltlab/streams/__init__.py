"""Camera streams with their versioned set-up; materials, batches and shifts."""

"""Training and scoring models, whatever their quantity."""

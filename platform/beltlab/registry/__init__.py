"""Model versions, and which of them is live where."""

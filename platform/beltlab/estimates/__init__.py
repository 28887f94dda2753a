"""The features and estimates of frames."""

"""The intake and storage of images."""

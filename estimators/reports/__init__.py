"""What `train` writes for people to read: one HTML file with its plots inside."""

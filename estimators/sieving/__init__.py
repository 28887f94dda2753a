"""The grading curve and its arithmetic, for camera and lab alike."""

"""What the navigation shows of alerts."""

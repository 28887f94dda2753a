"""Results as HTML for a notebook: self-contained, without scripts, and with text escaped."""

"""Thinning old frames to their roll-ups, by an owner's rule. Start at `thin_job.py`."""

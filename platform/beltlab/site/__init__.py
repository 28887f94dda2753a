"""The installation as a whole: auditing its storage, backing it up, and watching it."""

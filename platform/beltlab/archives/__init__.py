"""Years of old photos and lab files: previewed, brought in whole, and taken out again."""

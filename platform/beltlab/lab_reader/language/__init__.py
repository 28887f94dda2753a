"""How labs write headings, sizes, dates and summaries."""

"""Reports: their figures, and the PDFs that are frozen when issued."""

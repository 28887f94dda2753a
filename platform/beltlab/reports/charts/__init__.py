"""Vega-Lite specifications, for the browser and the PDF alike."""

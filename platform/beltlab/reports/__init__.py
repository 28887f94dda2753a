"""What managers read: one document for the page, the API, the spreadsheet and the PDF."""

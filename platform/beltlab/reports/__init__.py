"""Reports: one document for the page, the API, the spreadsheet, the PDF and the HTML file."""

"""How a spreadsheet shows a workbook's cells, which calamine does not tell."""

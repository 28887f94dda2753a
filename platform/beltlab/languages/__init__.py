"""Beltlab in its reader's language.

- `catalogue.py` lists the languages, and reads `de.po`. `extracting.py` keeps that file complete.
- `numbers.py`, `dates.py` and `charts.py` write values in the active language.
- `messages.py` holds a sentence with its values, to be worded later for each reader.
- `recognising.py` translates a sentence that was finished in English, such as a refusal's reason.

Programs always get English: the API, webhooks, spreadsheets and the command line.
"""

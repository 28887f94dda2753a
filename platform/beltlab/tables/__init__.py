"""Tidy tables for analysts: one CSV file each, which the API and the pages hand out.

`catalogue.py` lists them. A table's module names its columns in a `Row`, and reads them in chunks.
"""

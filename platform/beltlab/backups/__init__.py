"""Whole sites and organisations: backup, restore, export, deletion and the audit of storage."""

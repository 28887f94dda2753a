"""The data scientists' admin."""

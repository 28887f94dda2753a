"""Journeys that share a server, which takes longer to start than most of them take."""

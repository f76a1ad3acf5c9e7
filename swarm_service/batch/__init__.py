"""Verifying every line of a JSON Lines file."""

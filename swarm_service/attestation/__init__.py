"""Signed records of who wrote a commit and what was checked, kept as git notes."""

"""One run of a coding agent in a private clone."""

"""The coordinator, its store and its interfaces."""

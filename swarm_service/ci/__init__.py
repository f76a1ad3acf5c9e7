"""Running inside a CI job or a git hook."""

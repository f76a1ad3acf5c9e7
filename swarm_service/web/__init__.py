"""The web page: a shell with one script, and views that the coordinator renders into it."""

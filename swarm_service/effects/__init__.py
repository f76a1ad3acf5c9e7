"""What workflows ask the coordinator itself to do. It never runs a repository's code."""

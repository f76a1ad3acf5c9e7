"""The HTTP interface. It translates, and holds no logic."""

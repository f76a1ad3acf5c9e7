"""The `swarm` command. It translates, and holds no logic."""

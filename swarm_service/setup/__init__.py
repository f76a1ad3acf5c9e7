"""Setting a repository up for Swarm, and checking the machine."""

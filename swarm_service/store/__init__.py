"""All that touches Redis, the mirrors and the coordinator's disk."""

"""What risk sizing, the bandit and sharing add to a verification's search."""

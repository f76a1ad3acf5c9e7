"""The one loop that runs every workflow, and decides which worker gets which task."""

"""The merge queue, and the only code that moves a branch."""

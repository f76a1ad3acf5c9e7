"""The board of one repository: its tasks, claims, workers and open questions."""

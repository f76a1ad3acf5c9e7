"""Grading SWE-bench predictions as the official harness does, and falsifying them."""

"""Judges one patch. Knows no queue, Redis or HTTP."""

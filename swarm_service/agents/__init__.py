"""Coding agents: how each is started, confined and understood."""

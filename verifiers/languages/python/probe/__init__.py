"""Runs inside the project's own interpreter: the standard library of Python 3.6, and no more.

`verifiers/languages/probe_session.py` describes the protocol.
"""

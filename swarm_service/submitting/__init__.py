"""The caller's side of a verification. It starts often, so it loads no large library."""

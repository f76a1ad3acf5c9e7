"""Python projects: pytest and unittest suites."""

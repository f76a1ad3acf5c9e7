"""The step functions. Each module or package here that has a `WORKFLOW` is a kind of job."""

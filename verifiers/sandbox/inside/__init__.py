"""What runs between a worker and a command that has no namespaces. It uses no package of ours."""

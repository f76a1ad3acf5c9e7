"""The release, which coordinator, workers and callers must share."""

VERSION = "0.1.0"
VERSION_HEADER = "Swarm-Version"

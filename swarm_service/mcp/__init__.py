"""The MCP server. Its tools only translate: the coordinator decides."""

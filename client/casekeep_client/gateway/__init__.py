"""`casekeep-gateway`: an MCP server that stands before another, and takes its writes through Casekeep."""

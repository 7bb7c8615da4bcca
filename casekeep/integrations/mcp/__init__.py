"""The Model Context Protocol, served at /mcp."""

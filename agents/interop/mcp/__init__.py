"""Agents and published tools as the tools of an MCP server."""

"""Listing and calling an MCP server's tools, through the official SDK and the guarded client."""

from tools.sources.mcp.tool import McpServerTool
from tools.sources.mcp.visit import MAX_REMOTE_NAME, list_tools

__all__ = ["MAX_REMOTE_NAME", "McpServerTool", "list_tools"]

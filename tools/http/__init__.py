"""The one client for addresses that an administrator typed: HTTP tools, MCP servers and webhooks."""

from tools.http.client import explain, request, run
from tools.http.errors import AddressRefused, HttpError
from tools.http.transport import GuardedTransport

__all__ = ["AddressRefused", "GuardedTransport", "HttpError", "explain", "request", "run"]

from tools.models import http_sources, mcp_servers, model_sources, policies

__all__ = ["http_sources", "mcp_servers", "model_sources", "policies"]

from tools.models import http_sources, mcp_servers, model_sources
from tools.models.policies import ToolGroup, ToolPolicy

__all__ = ["ToolGroup", "ToolPolicy", "http_sources", "mcp_servers", "model_sources"]

from tools.models.http_parameters import HttpParameter
from tools.models.http_sources import HttpSource
from tools.models.mcp_servers import McpServer, McpTool
from tools.models.model_sources import ModelSource
from tools.models.policies import ToolGroup, ToolPolicy
from tools.signin.models import SignIn

__all__ = [
    "HttpParameter",
    "HttpSource",
    "McpServer",
    "McpTool",
    "ModelSource",
    "SignIn",
    "ToolGroup",
    "ToolPolicy",
]

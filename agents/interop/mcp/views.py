from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from agents.api import parsing
from agents.api.authentication import actor_of
from agents.api.base import self_contained
from agents.api.replies import Refused, exception_reply, explain
from agents.interop.mcp.catalog import Catalog
from tools.plumbing import jsontext

SERVER_ERROR = -32000  # JSON-RPC leaves this code to the server


@self_contained
def serve(request: HttpRequest) -> HttpResponse:
    try:
        return _serve(request)
    except Exception as exception:
        reply, error = exception_reply(request, exception), explain(exception)
        problem = {"code": SERVER_ERROR, "message": error.message, "data": {"code": error.code}}
        reply.content = jsontext.dumps({"jsonrpc": "2.0", "id": None, "error": problem})
        return reply


def _serve(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request, cookie=False)
    try:
        from agents.interop.mcp import protocol  # the SDK is optional, and slow to import
    except ImportError:
        text = _('The MCP server needs the MCP SDK on this site: pip install "django-steward[mcp]".')
        raise Refused(501, "mcp_not_installed", text) from None
    return protocol.exchange(request, parsing.read_bytes(request), Catalog(request, actor))

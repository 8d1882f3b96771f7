from django.urls import path, re_path

from agents.interop import approval_page
from agents.interop.mcp import views as mcp
from agents.interop.openai import views as openai

urlpatterns = [
    # A redirect would lose a POST's body, so these answer with and without the last slash.
    re_path(r"^openai/v1/models/?$", openai.models, name="openai-models"),
    re_path(r"^openai/v1/models/(?P<name>[^/]+)/?$", openai.model, name="openai-model"),
    re_path(r"^openai/v1/chat/completions/?$", openai.completions, name="openai-completions"),
    re_path(r"^openai/v1/(?P<path>[\s\S]*)$", openai.unknown, name="openai-unknown"),
    path("mcp/", mcp.serve, name="mcp"),
    path("mcp", mcp.serve, name="mcp-without-slash"),
    path("approvals/<uuid:id>/", approval_page.page, name="approval"),
]

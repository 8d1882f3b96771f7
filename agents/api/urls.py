from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.utils.translation import gettext as _

from agents.api import docs, health
from agents.api.base import self_contained
from agents.api.replies import error_reply
from agents.api.routes import routes
from agents.errors import NotFound


@self_contained
def unknown(request: HttpRequest, path: str = "") -> HttpResponse:
    hint = "" if request.path.endswith("/") else " " + _("Addresses end with a slash.")
    return error_reply(NotFound("not_found", _("The API has nothing at this address.") + hint))


urlpatterns = [
    re_path(r"^healthz/?$", health.healthz, name="healthz"),
    path("api/v1/", include(routes)),
    path("api/v1/schema/", docs.Schema.as_view(), name="api-schema"),
    path("api/v1/docs/", docs.Docs.as_view(), name="api-docs"),
    path("api/v1/docs/<str:name>", docs.Asset.as_view(), name="api-docs-asset"),
    re_path(r"^api/v1/(?P<path>[\s\S]*)$", unknown, name="api-unknown"),
]

from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.utils.translation import gettext as _

from agents.api import health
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
    re_path(r"^api/v1/(?P<path>[\s\S]*)$", unknown, name="api-unknown"),
]

"""The schema, and Swagger UI on it. Both are public: they hold nothing of the site's own."""

from importlib import resources

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.utils.translation import gettext as _

from agents.api import schema
from agents.api.base import ApiView
from agents.api.replies import json_reply
from agents.errors import NotFound

# Read from the package, so that the host need not install it as an app or collect its files.
SWAGGER_UI = resources.files("drf_spectacular_sidecar") / "static/drf_spectacular_sidecar/swagger-ui-dist"
ASSETS = {"swagger-ui-bundle.js": "text/javascript", "swagger-ui.css": "text/css"}


class PublicView(ApiView):
    def perform_authentication(self, request: object) -> None:
        pass


class Schema(PublicView):
    def get(self, request: HttpRequest) -> HttpResponse:
        mounted_at = request.path.removesuffix(f"{schema.PREFIX}/schema/")
        return json_reply(schema.openapi() | {"servers": [{"url": mounted_at or "/"}]})


class Docs(PublicView):
    def get(self, request: HttpRequest) -> HttpResponse:
        header = settings.CSRF_HEADER_NAME.removeprefix("HTTP_").replace("_", "-")
        context = {"csrf_header": header, "token": get_token(self.http_request)}
        return render(self.http_request, "steward/api/docs.html", context)


class Asset(PublicView):
    def get(self, request: HttpRequest, name: str) -> HttpResponse:
        if name not in ASSETS:
            raise NotFound("not_found", _("The API has nothing at this address."))
        headers = {"Cache-Control": "public, max-age=86400"}
        return HttpResponse(
            (SWAGGER_UI / name).read_bytes(), f"{ASSETS[name]}; charset=utf-8", headers=headers
        )

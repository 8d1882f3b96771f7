"""The OpenAPI schema, made by drf-spectacular from what each `operation` declares."""

import functools
import inspect
import threading
from typing import Any

from drf_spectacular.generators import EndpointEnumerator, SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.settings import SPECTACULAR_DEFAULTS, patched_settings
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse

from agents.api.base import Operation, Reply
from agents.api.routes import routes
from agents.api.views.runs import Problem

PREFIX = "/api/v1"

ERRORS = {
    400: "The request is wrong. The message names the field.",
    401: "There is no valid key or login.",
    403: "A permission, a key's scope or the CSRF token is missing.",
    404: "It does not exist, or is someone else's.",
    409: "It conflicts with the present state.",
    413: "The body is too large, or a file is beyond your quota.",
    415: "The body has the wrong media type.",
    429: "Too many runs or requests of yours. `Retry-After` says for how many seconds.",
    503: "The site is overloaded, or its database is not answering.",
    507: "The site's disk is full.",
}

SETTINGS = {
    "TITLE": "Steward",
    "VERSION": "1",
    "DESCRIPTION": "Run agents, follow their work and decide their approvals.",
    "OAS_VERSION": "3.1.0",
    "SORT_OPERATIONS": False,
    "SORT_OPERATION_PARAMETERS": False,
    "COMPONENT_SPLIT_PATCH": False,
    "SCHEMA_PATH_PREFIX": "/",
    "SCHEMA_PATH_PREFIX_INSERT": PREFIX,
    "POSTPROCESSING_HOOKS": [],
    "APPEND_COMPONENTS": {
        "securitySchemes": {
            "key": {"type": "http", "scheme": "bearer", "description": "An API key, or a visitor's token."}
        }
    },
}


class Error(Reply):
    error: Problem


class OperationSchema(AutoSchema):
    @property
    def handler(self) -> Any:
        return getattr(self.view, self.method.lower())

    @property
    def declared(self) -> Operation:
        return self.handler.operation

    def get_operation_id(self) -> str:
        return self.declared.name

    def get_summary(self) -> str:
        return inspect.cleandoc(self.handler.__doc__).partition("\n")[0]

    def get_description(self) -> str:  # type: ignore[override]
        return inspect.cleandoc(self.handler.__doc__).partition("\n")[2].strip()

    def get_auth(self) -> list[dict[str, Any]]:
        return [{"key": []}] if self.view.authentication_classes else []

    def get_override_parameters(self) -> list[Any]:
        parameters = [
            OpenApiParameter(name, str, OpenApiParameter.HEADER, description=description)
            for name, description in self.declared.headers.items()
        ]
        if "{id}" in self.path:
            parameters.append(OpenApiParameter("id", {"type": "string", "format": "uuid"}, "path"))
        query = self.declared.query.model_json_schema()["properties"] if self.declared.query else {}
        for name, field in query.items():
            # A query cannot hold null: it leaves the parameter out.
            kind = field.get("anyOf", [field])[0]
            kind = {key: value for key, value in kind.items() if key not in ("title", "description")}
            parameters.append(OpenApiParameter(name, kind, description=field.get("description", "")))
        return parameters

    def get_request_serializer(self) -> Any:
        return self.declared.bodies

    def get_response_serializers(self) -> Any:
        declared, errors = self.declared, {401, 403, 429, 503, *self.declared.errors}
        errors |= {404} if "{" in self.path else set()
        errors |= {400} if declared.query else set()
        errors |= {400, 413, 415} if declared.bodies else set()
        success = OpenApiResponse(declared.reply, "Success.")
        replies: dict[Any, Any] = {(declared.status, declared.media_type): success}
        if "Last-Event-ID" in declared.headers:
            replies[204] = OpenApiResponse(None, "You have had the last event.")
        return replies | {status: OpenApiResponse(Error, ERRORS[status]) for status in sorted(errors)}


class _Endpoints(EndpointEnumerator):
    def should_include_endpoint(self, path: str, callback: Any) -> bool:
        return True  # the views opt out of every schema but this one


class _Generator(SchemaGenerator):
    endpoint_inspector_cls = _Endpoints

    def create_view(self, callback: Any, method: str, request: Any = None) -> Any:
        view = super().create_view(callback, method, request)
        view.schema = OperationSchema()
        view.schema.view = view
        return view


_lock = threading.Lock()


@functools.cache
def openapi() -> dict[str, Any]:
    """drf-spectacular has only global settings, so ours stand in for the host's during this one call."""
    defaults = {
        name: value
        for name, value in SPECTACULAR_DEFAULTS.items()
        if not name.startswith("SERVE_") and name != "DEFAULT_GENERATOR_CLASS"
    }
    with _lock, patched_settings(defaults | SETTINGS):
        return _Generator(patterns=routes).get_schema(public=True)

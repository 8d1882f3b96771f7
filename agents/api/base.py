"""The view that all routes build on. It takes no policy from the host's `REST_FRAMEWORK` setting."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from django.contrib.auth.decorators import login_not_required
from django.db import connections, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from pydantic import BaseModel, ConfigDict
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.settings import DEFAULTS, APISettings
from rest_framework.views import APIView

from agents import languages
from agents.api import parsing
from agents.api.authentication import KeyOrCookie
from agents.api.replies import Refused, exception_reply, json_reply
from agents.conf import conf
from agents.services.access import Actor

V = TypeVar("V", bound=Callable[..., Any])


def self_contained(view: V) -> V:
    """For a view that checks its callers itself, and whose runs must not be inside a transaction."""
    view = login_not_required(csrf_exempt(view))
    for alias in connections:
        view = transaction.non_atomic_requests(alias)(view)
    return view


class Reply(BaseModel):
    """The shape of a reply, for the OpenAPI schema. The services build the replies themselves."""

    model_config = ConfigDict(use_attribute_docstrings=True)


@dataclass(frozen=True)
class Operation:
    """One method of one route. Requests are checked against it, and the schema is made from it."""

    name: str
    reply: type[Reply] | type[bytes] | None
    media_type: str
    status: int
    errors: Sequence[int]
    headers: Mapping[str, str]
    query: type[parsing.Query] | None
    bodies: dict[str, type[parsing.Body]]  # by media type


def operation(
    name: str,
    reply: type[Reply] | type[bytes] | None,
    *,
    media_type: str = parsing.JSON,
    status: int = 200,
    errors: Sequence[int] = (),
    headers: Mapping[str, str] | None = None,
    form: type[parsing.Body] | None = None,
) -> Callable[[Callable[..., Any]], Callable[..., HttpResponseBase]]:
    """The handler gets its `query` and `body` as their annotations say, and returns plain data.

    `form` is the body's shape when it comes as a multipart form.
    """

    def decorate(handler: Callable[..., Any]) -> Callable[..., HttpResponseBase]:
        hints = get_type_hints(handler)
        bodies = {parsing.JSON: hints["body"]} if hints.get("body", form) is not form else {}
        bodies |= {parsing.MULTIPART: form} if form else {}
        query = hints.get("query")
        declared = Operation(name, reply, media_type, status, errors, headers or {}, query, bodies)

        @functools.wraps(handler)
        def handle(view: "ApiView", request: Request, **arguments: Any) -> HttpResponseBase:
            if declared.query:
                arguments["query"] = parsing.read_query(request._request, declared.query)
            if declared.bodies:
                arguments["body"] = parsing.read_body(request._request, declared.bodies)
            result = handler(view, **arguments)
            if isinstance(result, HttpResponseBase):
                return result
            return HttpResponse(status=status) if reply is None else json_reply(result, status)

        handle.operation = declared  # type: ignore[attr-defined]
        return handle

    return decorate


class IgnoreAccept(BaseContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class ApiView(APIView):
    settings = APISettings(DEFAULTS)
    authentication_classes = [KeyOrCookie]
    permission_classes = []  # the services check every right
    throttle_classes = []  # and limit the rate of runs
    parser_classes = []  # `operation` reads the body
    renderer_classes = [JSONRenderer]
    content_negotiation_class = IgnoreAccept
    metadata_class = None
    versioning_class = None
    schema = None  # keeps these routes out of a host's own schema
    for_visitors = False

    @classmethod
    def as_view(cls, **options: Any) -> Any:
        return self_contained(super().as_view(**options))

    @property
    def http_request(self) -> HttpRequest:
        return self.request._request

    @property
    def actor(self) -> Actor:
        actor = self.request.auth
        assert isinstance(actor, Actor)
        return actor

    def max_files(self) -> int:
        return conf.MAX_ATTACHMENTS

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        parsing.refuse_oversized(request._request, self.max_files())
        super().initial(request, *args, **kwargs)

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        """The bubble speaks the language of its page, which the host may have chosen by the page's path."""
        with languages.chosen(request.headers.get("X-Steward-Language")):
            return super().dispatch(request, *args, **kwargs)

    def options(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return HttpResponse(status=204)

    def http_method_not_allowed(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        raise Refused(405, "method_not_allowed", _("This address takes %s.") % self.headers["Allow"])

    def handle_exception(self, exc: Exception) -> Any:
        return exception_reply(self.http_request, exc)

"""Reading a request's body and query into a declared shape."""

import contextlib
from typing import Annotated, Any, TypeVar, get_origin

import pydantic
from django.http import HttpRequest
from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, WithJsonSchema

from agents.api.replies import Refused, too_large
from agents.conf import conf
from agents.errors import Invalid
from tools.plumbing import jsontext

JSON, MULTIPART = "application/json", "multipart/form-data"

# Only ever looked up, so a malformed id is "not found" like any other.
Id = Annotated[str, WithJsonSchema({"type": "string", "format": "uuid"})]


class Body(BaseModel):
    """An unknown field is refused: a mistyped `conversation` would otherwise begin a new one."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, arbitrary_types_allowed=True)


class Query(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


S = TypeVar("S", bound=BaseModel)


def max_json_bytes() -> int:
    # Room for `data`, and for the longest message with each character escaped as a surrogate pair.
    return 2 * 1024 * 1024 + 12 * conf.MAX_MESSAGE_CHARS


def refuse_oversized(request: HttpRequest, files: int) -> None:
    """By the declared length, before anything is parsed or spooled to disk."""
    length = request.headers.get("Content-Length", "")
    room = files * conf.MAX_ATTACHMENT_BYTES if request.content_type == MULTIPART else 0
    if length.isdecimal() and int(length[:20]) > max_json_bytes() + room:
        raise too_large()


def read_query(request: HttpRequest, shape: type[S]) -> S:
    given = {name: jsontext.clean_text(str(value)) for name, value in request.GET.items() if value}
    return _validated(shape, given, strict=False)


def read_bytes(request: HttpRequest, room_for_files: int = 0) -> bytes:
    limit = max_json_bytes() + room_for_files
    raw = request.read(limit + 1)
    if len(raw) > limit:
        raise too_large()
    return raw


def read_body(request: HttpRequest, shapes: dict[str, type[Body]]) -> Body:
    """`shapes` is by media type. No body at all counts as an empty JSON object."""
    media_type = request.content_type or ""
    if media_type == MULTIPART and MULTIPART in shapes:
        return _validated(shapes[MULTIPART], _form(request, shapes[MULTIPART]), strict=False)
    raw = read_bytes(request) if media_type != MULTIPART else b""
    if (media_type != JSON or JSON not in shapes) and (raw or _has_form(request)):
        raise Refused(415, "unsupported_media_type", _("Send the body as %s.") % " or ".join(shapes))
    shape = shapes.get(JSON) or shapes[MULTIPART]
    return _validated(shape, json_object(raw) if raw else {}, strict=True)


def _has_form(request: HttpRequest) -> bool:
    """A form is not in the stream any more if the CSRF check has looked into it."""
    return bool(request.POST or request.FILES or request.read(1))


def json_object(raw: bytes) -> dict[str, Any]:
    try:
        value = jsontext.parse(raw)
    except ValueError as error:
        raise Invalid("invalid_json", _("The body is not valid JSON: %s") % error) from None
    if not isinstance(value, dict):
        raise Invalid("invalid_request", _("The body must be a JSON object."))
    return value


def _form(request: HttpRequest, shape: type[Body]) -> dict[str, Any]:
    """A field that takes a list is repeated, and one that takes any JSON is sent as JSON text."""
    given: dict[str, Any] = {}
    for name in [*request.POST, *request.FILES]:
        values: list[Any] = [*map(jsontext.clean_text, request.POST.getlist(name))]
        values += request.FILES.getlist(name)
        kind = shape.model_fields[name].annotation if name in shape.model_fields else None
        if get_origin(kind) is list:
            given[name] = values
        elif len(values) > 1:
            raise Invalid("invalid_request", _("%s: Send this field only once.") % name[:100])
        elif kind is Any:
            with contextlib.suppress(ValueError, TypeError):
                given[name] = jsontext.parse(values[0])
            if name not in given:
                raise Invalid("invalid_json", _("%s: This field must be JSON text.") % name)
        else:
            given[name] = values[0]
    return given


def _validated(shape: type[S], given: dict[str, Any], *, strict: bool) -> S:
    try:
        return shape.model_validate(given, strict=strict)
    except pydantic.ValidationError as error:
        problems = [_problem(problem) for problem in error.errors(include_url=False)[:10]]
        raise Invalid("invalid_request", " ".join(problems)) from None


def _problem(problem: Any) -> str:
    plainer = {
        "missing": _("This field is required"),
        "extra_forbidden": _("There is no such field"),
        "is_instance_of": _("Send a file"),
    }
    field = ".".join(map(str, problem["loc"]))[:100]
    return f"{field}: {plainer.get(problem['type'], problem['msg'])}."

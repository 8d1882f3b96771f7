"""JSON replies, and the one shape of every error."""

from typing import Any

from django.core import exceptions
from django.core.signals import got_request_exception
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from django.utils.log import log_response
from django.utils.translation import gettext as _

from agents.errors import Invalid, StewardError, Throttled
from tools.plumbing import jsontext
from tools.plumbing.connections import is_outage


class Refused(StewardError):
    """A refusal by HTTP's own rules, which no service knows."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(code, message)
        self.status = status


def json_reply(data: Any, status: int = 200) -> HttpResponse:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return HttpResponse(jsontext.dumps(data), "application/json", status, headers=headers)


def error_reply(error: StewardError) -> HttpResponse:
    reply = json_reply({"error": {"code": error.code, "message": error.message}}, error.status)
    if isinstance(error, Throttled):
        reply["Retry-After"] = error.retry_after
    elif error.status == 503:
        reply["Retry-After"] = 5
    elif error.status == 401:
        reply["WWW-Authenticate"] = 'Bearer realm="steward"'
    return reply


def exception_reply(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Call it while handling the exception. A fault is reported as Django would, so monitoring sees it."""
    error = explain(exception)
    reply = error_reply(error)
    if error.status == 500:
        got_request_exception.send(sender=None, request=request)
    if error.status >= 500 and not isinstance(error, Throttled):
        arguments = ("%s: %s", reply.reason_phrase, request.path)
        log_response(*arguments, response=reply, request=request, exception=exception)
    return reply


def explain(exception: Exception) -> StewardError:
    """What a client may be told about an exception."""
    match exception:
        case StewardError():
            return exception
        case exceptions.ValidationError():
            return Invalid("invalid_request", _by_field(exception))
        case exceptions.RequestDataTooBig() | exceptions.TooManyFieldsSent() | exceptions.TooManyFilesSent():
            return too_large()
        case MultiPartParserError() | UnreadablePostError() | exceptions.BadRequest():
            return Invalid("invalid_request", _("The request's body cannot be read."))
        case exceptions.SuspiciousOperation():
            return Invalid("invalid_request", _("The site does not accept this request."))
    if is_outage(exception):
        return Refused(503, "database_unavailable", _("The database is not answering. Try again shortly."))
    return Refused(500, "internal_error", _("Something went wrong on the server."))


def _by_field(error: exceptions.ValidationError) -> str:
    fields = error.message_dict if hasattr(error, "error_dict") else {}
    return " ".join([f"{name}: {' '.join(texts)}" for name, texts in fields.items()] or error.messages)


def too_large() -> Refused:
    return Refused(413, "request_too_large", _("The request is too large."))

"""Errors in OpenAI's shape."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from agents.api.replies import Refused, exception_reply, explain
from agents.errors import Invalid, StewardError, Throttled
from agents.models import Run
from agents.providers.errors import FAULTS
from agents.services.runs.control import has_acted
from tools.plumbing import jsontext

# Clients act on these codes, so they get OpenAI's words for them.
CODES = {
    "agent_not_found": "model_not_found",
    "invalid_key": "invalid_api_key",
    "context_overflow": "context_length_exceeded",
    "too_many_runs": "rate_limit_exceeded",
    "too_many_streams": "rate_limit_exceeded",
}
TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
RUN_STATUSES = {
    **dict.fromkeys([*FAULTS, "invalid_output"], 502),
    **dict.fromkeys(["context_overflow", "images_unsupported", "request_too_large"], 400),
    **dict.fromkeys(["refused", "image_refused", "invalid_response_format"], 400),
    **dict.fromkeys(["forbidden", "user_inactive"], 403),
    **dict.fromkeys(["budget_exceeded", "rate_limited"], 429),
    **dict.fromkeys(["provider_timeout", "time_limit"], 504),
    "cancelled": 409,
}


class BadField(Invalid):
    def __init__(self, param: str, message: str, code: str = "invalid_value") -> None:
        super().__init__(code, f"{param}: {message}")
        self.param = param


class Unsupported(BadField):
    def __init__(self, param: str, message: str) -> None:
        super().__init__(param, message, "unsupported_parameter")


def failure_of(run: Run) -> StewardError:
    code, message = run.error_code or "cancelled", run.error_message or _("The run was cancelled.")
    if has_acted(run):
        # Not a 5xx or 429, which clients that ignore `x-should-retry` would send again.
        text = _("The run had already taken action, which a new request would repeat. See the run %s.")
        return Refused(409, code, f"{message} {text % run.pk}")
    return Refused(RUN_STATUSES.get(code, 500), code, message)


def error_body(error: StewardError) -> dict[str, Any]:
    kind = "server_error" if error.status >= 500 else TYPES.get(error.status, "invalid_request_error")
    return {
        "error": {
            "message": error.message,
            "type": "insufficient_quota" if error.code == "budget_exceeded" else kind,
            "param": getattr(error, "param", None),
            "code": CODES.get(error.code, error.code),
        }
    }


def error_reply(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Call it while handling the exception."""
    reply, error = exception_reply(request, exception), explain(exception)
    reply.content = jsontext.dumps(error_body(error))
    if not (isinstance(error, Throttled) or error.status == 503):
        reply["x-should-retry"] = "false"
    return reply

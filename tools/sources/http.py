"""A tool that makes the one HTTP request that an `HttpSource` describes."""

import time
import uuid
from collections.abc import Sequence
from typing import Any, Protocol, cast

import httpx2
from django.core.exceptions import ValidationError
from django.views.decorators.debug import sensitive_variables

from tools import http
from tools.contract import Approval, Change, ToolContext, ToolError
from tools.plumbing import jsontext
from tools.plumbing.jsontext import as_text
from tools.schema import definition
from tools.sources import http_replies, http_request, parameter_schemas
from tools.sources.http_request import ParameterSettings, Request, Template
from tools.sources.remote import GRACE_SECONDS, Credentials, RemoteSettings, RemoteTool, signed_in

# A gateway that gave up, or a redirect that servers send both before acting and after.
INCONCLUSIVE = (302, 502, 504)


class RequestSettings(RemoteSettings, Template, Protocol):
    label: str
    description: str
    method: str
    approval: str
    outbound: bool
    idempotent: bool
    idempotency_header: str

    def clean_parameters(self, parameters: Sequence[Any]) -> None: ...

    def secrets_in(self, parameters: Sequence[Any]) -> set[str]: ...

    def kept_paths(self) -> list[list[str]]: ...


class HttpTool(RemoteTool):
    source = "http"

    def __init__(self, row: RequestSettings, parameters: Sequence[ParameterSettings]) -> None:
        super().__init__(row)
        self.row = row
        if row.label:
            self.label = row.label
        self.parameters = parameters
        self.effect = "read" if row.method == "GET" else "external"
        self.approval = cast(Approval, row.approval) or None
        self.outbound = row.outbound
        self.idempotent = row.idempotent
        self.sensitive = [parameter.name for parameter in parameters if parameter.sensitive]

    @property
    def edition(self) -> str:  # type: ignore[override]
        # Later settings count only once they are used, so that an upgrade outdates no waiting approval.
        filled = [
            (each.name, each.place, each.filled_by, *filter(None, [each.sent_as, each.style]))
            for each in self.parameters
        ]
        return jsontext.digest(
            [self.row.method, self.row.url, self.row.headers, self.row.body, filled, *self.signs_in_with]
        )

    def get_definition(self) -> dict[str, Any]:
        asked = [parameter for parameter in self.parameters if parameter.filled_by == "model"]
        schema = {
            "type": "object",
            **parameter_schemas.joined({parameter.name: parameter.json_schema() for parameter in asked}),
            "required": [parameter.name for parameter in asked if parameter.required],
            "additionalProperties": False,
        }
        return definition(self.row.name, self.row.description, schema)

    def preview(self, args: dict[str, Any], context: ToolContext) -> list[Change]:
        # Nobody should be asked to approve a request that cannot be made.
        self._prepare(args, context.user)
        return []

    @sensitive_variables()
    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        key = context.idempotency_key or str(uuid.uuid4())
        reply, credentials, deadline = signed_in(
            self.row,
            context.user,
            lambda token: self._send(args, context.user, key, token),
            lambda sent: sent[0].status_code == httpx2.codes.UNAUTHORIZED,
        )
        self._refuse_failure(reply, credentials)
        result = self._read(reply, credentials, context.user, max(deadline - time.monotonic(), 1))
        # The links come first, since a long result is cut at its end.
        return {"status": "success", **credentials.hide(http_replies.links(reply)), "result": result}

    @sensitive_variables()
    def _send(
        self, args: dict[str, Any], user: Any, key: str, token: str
    ) -> tuple[httpx2.Response, Credentials, float]:
        """The reply, what to hide in it, and by when it must have been read."""
        deadline = time.monotonic() + self.row.timeout_seconds + GRACE_SECONDS / 2
        request, credentials = self._prepare(args, user, token)
        headers = httpx2.Headers({"Accept": "application/json, */*;q=0.5"})
        headers.update(credentials.headers)
        headers.update(request.headers)
        if token:  # whatever a parameter says
            headers["Authorization"] = credentials.headers["Authorization"]
        if self.effect == "external":
            headers[self.row.idempotency_header] = key
        try:
            reply = http.request(
                self.row.method,
                request.url,
                headers=headers,
                content=request.content,
                timeout=self.row.timeout_seconds,
                # A redirected POST turns into a GET, whose success would pass for the action's.
                follow_redirects=self.effect == "read",
            )
        except http.HttpError as error:
            raise self.failure(error) from None
        return reply, credentials, deadline

    @sensitive_variables()
    def _prepare(self, args: dict[str, Any], user: Any, token: str = "") -> tuple[Request, Credentials]:
        try:
            self.row.clean_parameters(self.parameters)
        except ValidationError as error:
            raise ToolError(f"'{self.name}' is not set up correctly. {' '.join(error.messages)}") from None
        credentials = Credentials(self.row, token, also=self.row.secrets_in(self.parameters))
        values = {}
        for each in self.parameters:
            if each.filled_by in ("user_id", "user_email"):
                values[each.name] = _bound(each, user)
            elif each.filled_by in credentials.secrets:
                values[each.name] = credentials.secrets[each.filled_by]
            elif each.filled_by == "model" and each.name in args:
                values[each.name] = args[each.name]
        return http_request.build(self.row, self.parameters, values), credentials

    def _refuse_failure(self, reply: httpx2.Response, credentials: Credentials) -> None:
        if reply.is_success or reply.status_code == httpx2.codes.SEE_OTHER:
            return
        said = credentials.quote(as_text(credentials.hide(http_replies.as_value(reply))))
        error = http.HttpError(f"The server answered with status {reply.status_code}. {said}".strip())
        error.sent = reply.status_code in INCONCLUSIVE
        raise self.failure(error)

    def _read(self, reply: httpx2.Response, credentials: Credentials, user: Any, seconds: float) -> Any:
        """No error for an action: one that took place must not look as if it needed another try."""
        answered = f"The server answered with status {reply.status_code}"
        if paths := self.row.kept_paths():
            value = credentials.hide(http_replies.as_value(reply))
            kept = http_replies.keep(value, paths)
            return kept if kept or kept == value == [] else f"{answered}, without any of the expected fields."
        try:
            return http_replies.read(reply, user, seconds, credentials.hide)
        except ToolError as error:
            if self.effect == "read":
                raise
            return f"{answered}. {error}"


def _bound(parameter: ParameterSettings, user: Any) -> Any:
    if user is None or not user.is_authenticated:
        raise ToolError("This tool works only for a signed-in user.")
    if parameter.filled_by == "user_id":
        return user.pk if parameter.type != "string" and isinstance(user.pk, int) else str(user.pk)
    if email := getattr(user, user.get_email_field_name(), ""):
        return email
    raise ToolError("This tool needs the user's email address, and their account has none.")

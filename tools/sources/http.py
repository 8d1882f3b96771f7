"""A tool that makes the one HTTP request that an `HttpSource` describes."""

import uuid
from collections.abc import Sequence
from typing import Any, Protocol, cast
from urllib.parse import quote, urlencode, urlsplit

import httpx2
from django.core.exceptions import ValidationError
from django.views.decorators.debug import sensitive_variables

from tools import http
from tools.contract import Approval, Change, ToolContext, ToolError
from tools.plumbing import jsontext
from tools.sources.remote import Credentials, RemoteSettings, RemoteTool
from tools.sources.templates import as_text, fill_json, fill_path

# A gateway that gave up, or a redirect that servers send both before acting and after.
INCONCLUSIVE = (302, 502, 504)


class ParameterSettings(Protocol):
    name: str
    place: str
    filled_by: str
    type: str
    required: bool
    sensitive: bool

    def schema(self) -> dict[str, Any]: ...


class RequestSettings(RemoteSettings, Protocol):
    label: str
    description: str
    method: str
    body: Any
    approval: str
    outbound: bool
    idempotent: bool
    idempotency_header: str

    def clean_parameters(self, parameters: Sequence[Any]) -> None: ...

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
        filled = [(each.name, each.place, each.filled_by) for each in self.parameters]
        return jsontext.digest([self.row.method, self.row.url, self.row.headers, self.row.body, filled])

    def get_definition(self) -> dict[str, Any]:
        asked = [parameter for parameter in self.parameters if parameter.filled_by == "model"]
        schema = {
            "type": "object",
            "properties": {parameter.name: parameter.schema() for parameter in asked},
            "required": [parameter.name for parameter in asked if parameter.required],
            "additionalProperties": False,
        }
        function = {"name": self.row.name, "description": self.row.description, "parameters": schema}
        return {"type": "function", "function": function}

    def preview(self, args: dict[str, Any], context: ToolContext) -> list[Change]:
        # Nobody should be asked to approve a request that cannot be made.
        self._address_and_body(args, context.user)
        Credentials(self.row)
        return []

    @sensitive_variables()
    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        url, body = self._address_and_body(args, context.user)
        credentials = Credentials(self.row)
        headers = httpx2.Headers({"Accept": "application/json, */*;q=0.5"})
        if body is not None:
            headers["Content-Type"] = "application/json"
        headers.update(credentials.headers)
        if self.effect == "external":
            headers[self.row.idempotency_header] = context.idempotency_key or str(uuid.uuid4())
        try:
            reply = http.request(
                self.row.method,
                url,
                headers=headers,
                content=body,
                timeout=self.row.timeout_seconds,
                # A redirected POST turns into a GET, whose success would pass for the action's.
                follow_redirects=self.effect == "read",
            )
        except http.HttpError as error:
            raise self.failure(error) from None
        return {"status": "success", "result": self._read(reply, credentials)}

    def _address_and_body(self, args: dict[str, Any], user: Any) -> tuple[str, str | None]:
        try:
            self.row.clean_parameters(self.parameters)
        except ValidationError as error:
            raise ToolError(f"'{self.name}' is not set up correctly. {' '.join(error.messages)}") from None
        values: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "body": {}}
        for parameter in self.parameters:
            value = args.get(parameter.name) if parameter.filled_by == "model" else _bound(parameter, user)
            if value is not None:
                values[parameter.place][parameter.name] = value

        url = urlsplit(self.row.url)
        pairs = [
            (name, as_text(item))
            for name, value in values["query"].items()
            for item in (value if isinstance(value, list) else [value])
        ]
        query = "&".join(filter(None, [url.query, urlencode(pairs, quote_via=quote)]))
        address = url._replace(path=fill_path(url.path, values["path"]), query=query).geturl()
        if self.row.body is not None:
            return address, jsontext.dumps(fill_json(self.row.body, values["body"]))
        has_body = any(parameter.place == "body" for parameter in self.parameters)
        return address, jsontext.dumps(values["body"]) if has_body else None

    def _read(self, reply: httpx2.Response, credentials: Credentials) -> Any:
        text = jsontext.clean_text(reply.text).removeprefix("\ufeff")
        try:
            value = jsontext.parse(text)
        except ValueError:
            value = text
        value = credentials.hide(value)
        if not reply.is_success and reply.status_code != httpx2.codes.SEE_OTHER:
            message = f"The server answered with status {reply.status_code}."
            error = http.HttpError(f"{message} {credentials.quote(as_text(value))}".strip())
            error.sent = reply.status_code in INCONCLUSIVE
            raise self.failure(error)
        if not (paths := self.row.kept_paths()):
            return value
        kept = keep(value, paths)
        if kept or kept == value == []:
            return kept
        # Not an error: an action that took place must not look as if it needed another try.
        return f"The server answered with status {reply.status_code}, without any of the expected fields."


def _bound(parameter: ParameterSettings, user: Any) -> Any:
    if user is None or not user.is_authenticated:
        raise ToolError("This tool works only for a signed-in user.")
    if parameter.filled_by == "user_id":
        return user.pk if parameter.type != "string" and isinstance(user.pk, int) else str(user.pk)
    if email := getattr(user, user.get_email_field_name(), ""):
        return email
    raise ToolError("This tool needs the user's email address, and their account has none.")


def keep(value: Any, paths: Sequence[Sequence[str]]) -> Any:
    """Prune a reply to these paths. A path applies to every item of a list."""
    if not all(paths):
        return value
    if isinstance(value, list):
        return [keep(item, paths) for item in value]
    if isinstance(value, dict):
        below = {key: [path[1:] for path in paths if path[0] == key] for key in value}
        return {key: keep(value[key], rest) for key, rest in below.items() if rest}
    return None

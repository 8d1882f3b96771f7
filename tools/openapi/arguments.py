"""An operation's parameters and body as the flat arguments of a tool."""

import re
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from tools.models.http_parameters import PARAMETER_NAME
from tools.models.remote_sources import SECRET_FIELDS
from tools.openapi.drafts import Draft
from tools.openapi.errors import Unusable
from tools.openapi.schemas import Schemas, stated
from tools.openapi.security import Security
from tools.sources.http_request import FORM, MULTIPART
from tools.sources.templates import NAME

Node = dict[str, Any]

MAX_PARAMETERS = 300

_SET_FOR_US = {"accept", "content-type", "content-length", "host", "connection", "transfer-encoding"}
_PLAIN_TYPES = ("string", "integer", "number", "boolean")
_DELIMITED = {"spaceDelimited": "space", "pipeDelimited": "pipe", "tabDelimited": "tab"}
_TIES_PROPERTIES = {"oneOf", "anyOf", "not", "if", "dependentRequired"}


class Arguments:
    def __init__(self, draft: Draft, schemas: Schemas, security: Security) -> None:
        self.draft, self.schemas, self.security = draft, schemas, security

    def add_parameter(self, written: Node) -> str:
        """Returns the argument's name, if it became one."""
        if type(written["name"]) not in (str, int) or written["name"] == "":
            raise Unusable(_("A parameter has no name. If it is a word such as null, put it in quotes."))
        name, place = str(written["name"]), written["in"]
        required = place == "path" or written.get("required") is True
        is_set = place == "header" and name.lower() in {*_SET_FOR_US, *map(str.lower, self.draft.headers)}
        if is_set or (place == "cookie" and f"{name}=" in self.draft.headers.get("Cookie", "")):
            return ""
        if place == "header" and "idempotency" in name.lower() and self.draft.fields["method"] != "GET":
            self.draft.fields["idempotency_header"] = name
        elif place in ("path", "query", "header"):
            kind, media = next(iter(written.get("content", {}).items()), ("", written))
            schema = [{"description": written.get("description")}, media.get("schema", {"type": "string"})]
            style = "json" if "json" in kind else _style(written, place)
            return self._add(name, place, required, schema, style, written.get("x-credential", ""))
        elif place == "cookie":
            self._leave_out(_("the cookie %s") % name, required)
        else:
            raise Unusable(
                _("A parameter is in “%s”. Write path, query, header or cookie.") % str(place)[:50]
            )
        return ""

    def add_body(self, body: Node) -> None:
        content = {kind.partition(";")[0].strip().lower(): each for kind, each in body["content"].items()}
        kind, required = min(content, key=_preference, default=""), body.get("required") is True
        media = content.get(kind) or {}
        written = [{"description": body.get("description")}, media.get("schema", {})]
        parts = self.schemas.parts(written)
        is_text = kind.startswith("text/") and stated(parts, "type") == "string"
        if self.draft.fields["method"] == "GET":
            return self._leave_out(_("a body in a GET request"), required)
        if self._is_file(written) or not (is_text or _preference(kind) < 5):
            # Such a body is usually the point of the operation, whatever `required` says.
            return self._leave_out(_("a body of type %s") % kind[:100], required=bool(content))
        is_form = kind in (FORM, MULTIPART)
        if kind != "application/json" and "*" not in kind:
            self.draft.headers["Content-Type"] = kind
        properties, needed = self.schemas.properties(parts)
        if not any("properties" in part for part in parts) or any(
            part.keys() & _TIES_PROPERTIES for part in parts
        ):
            shape = [{"type": "object"}] * is_form
            name = self._add("body", "body", required, written + shape, "")
            self.draft.fields["body"] = f"{{{name}}}"
            return None
        for name in dict.fromkeys([*properties, *needed]):
            schema = properties.get(name, [])
            encoding = media.get("encoding", {}).get(name, {}) if is_form else {}
            style = "json" if "json" in encoding.get("contentType", "") else ""
            if encoding.keys() & {"style", "explode"}:
                style = _style(encoding, "body")
            if is_form and self._is_file(schema):
                self._leave_out(_("the file %s") % name, name in needed)
            else:
                self._add(name, "body", name in needed, schema, style)
        if not any(each["place"] == "body" for each in self.draft.parameters):
            if properties:
                raise Unusable(_("Its body holds only files, which a tool cannot send."))
            self.draft.fields["body"] = None if kind == MULTIPART else {}
        return None

    def _add(
        self, name: str, place: str, required: bool, written: list[Any], style: str, credential: str = ""
    ) -> str:
        if len(self.draft.parameters) == MAX_PARAMETERS:
            raise Unusable(_("It has more than %d parameters.") % MAX_PARAMETERS)
        own = self._free_name(name, place)
        sent_as = "" if own == name else name
        values = {"name": own, "sent_as": sent_as, "place": place, "required": required, "style": style}
        if credential := credential or self.security.credential_in(name, place):
            if required or credential in self.draft.secrets or len(self.draft.secrets) < len(SECRET_FIELDS):
                self.draft.parameters.append(values | {"filled_by": self.draft.column_for(credential)})
                if place == "header" and name.lower() == "authorization":
                    self.draft.replaceable.append(credential)
            else:
                self._leave_out(name, required)
            return own
        schema = self.schemas.standalone(written)
        description = " ".join(str(schema.pop("description", "")).split())
        if place != "body" or self.draft.headers.get("Content-Type") in (FORM, MULTIPART):
            _forbid_nothing(schema, required and style != "json")
        plain = schema.get("type") if schema.get("type") in _PLAIN_TYPES else "string"
        self.draft.parameters.append(
            values
            | {
                "type": plain,
                "schema": None if schema == {"type": plain} else schema,
                "description": Truncator(description[:1000]).chars(500)[:500],
                "sensitive": schema.get("format") == "password"
                or bool(re.search("(?i)password|secret", name)),
            }
        )
        return own

    def _free_name(self, name: str, place: str) -> str:
        taken = {each["name"] for each in self.draft.parameters} | set(
            SECRET_FIELDS if place == "path" else ()
        )
        if not re.fullmatch(NAME if place == "path" else PARAMETER_NAME, name):
            name = re.sub(r"[^A-Za-z0-9_]|^(?=[0-9])|^$", "_", name)
        options = [name[:64], f"{place}_{name}"[:64], f"{place}_{len(taken)}_{name}"[:64]]
        return next(each for each in options if each not in taken)

    def _is_file(self, written: list[Any]) -> bool:
        parts = self.schemas.parts(written)
        parts += self.schemas.parts([part["items"] for part in parts if "items" in part])
        is_raw = stated(parts, "contentMediaType") and not stated(parts, "contentEncoding")
        return stated(parts, "format") == "binary" or bool(is_raw)

    def _leave_out(self, what: str, required: bool) -> None:
        if required:
            raise Unusable(_("It needs %s, which a tool cannot send.") % what[:200])
        self.draft.left_out.append(what[:200])


def _preference(kind: str) -> int:
    order = [
        r"application/json",
        r".*[/+]json",
        re.escape(FORM),
        MULTIPART,
        r"(\*|application)/\*",
        "text/.*",
        ".*",
    ]
    return next(index for index, pattern in enumerate(order) if re.fullmatch(pattern, kind, re.DOTALL))


def _style(written: Node, place: str) -> str:
    style = written.get("style", "form" if place in ("query", "body") else "simple")
    explode = written.get("explode", style == "form") is True
    match style:
        case "deepObject":
            return "deep"
        case "label" | "matrix":
            return f"{style}_exploded" if explode else str(style)
        case "simple":
            return "exploded" if explode else "comma" if place in ("query", "body") else ""
        case "form" | "spaceDelimited" | "pipeDelimited" | "tabDelimited":
            return _DELIMITED.get(style, "comma") if not explode else "exploded" if place == "body" else ""
    raise Unusable(_("It has a parameter in the unknown style %s.") % str(style)[:50])


def _forbid_nothing(schema: Node, required: bool) -> None:
    """Outside JSON, null and an empty list or object cannot be told from a value that is missing."""
    if isinstance(schema.get("type"), list) and (
        others := [each for each in schema["type"] if each != "null"]
    ):
        schema["type"] = others[0] if len(others) == 1 else others
    if required and schema.get("type") == "array":
        schema["minItems"] = schema.get("minItems") or 1
    if required and schema.get("type") == "object" and not schema.get("required"):
        schema["minProperties"] = schema.get("minProperties") or 1

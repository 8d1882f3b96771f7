"""Generates calls from a tool's schema, and judges the requests by the document with openapi-core."""

import copy
import json
import re
from urllib.parse import parse_qs, parse_qsl, unquote, urlencode, urlsplit

import jsonschema
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from openapi_core import Config, OpenAPI
from openapi_core.testing import MockRequest
from uritemplate import URITemplate
from werkzeug import Request

from tools.contract import ToolContext, ToolError
from tools.schema import parameters_of
from tools.validation import validate_arguments

_FORMATS = {
    "date": st.dates().map(str),
    "date-time": st.datetimes().map(lambda moment: moment.isoformat() + "Z"),
    "uuid": st.uuids().map(str),
    "email": st.just("ann+1@example.com"),
    "uri": st.just("https://example.com/a?b=c&d=%20"),
    "byte": st.just("YQ=="),
}
_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
_LETTERS = "abZ09 é&=+%?#\"'"


def values(schema, root, depth=0):
    """Likely values. Those that the tool refuses are thrown away."""
    if "$ref" in schema:
        return st.deferred(lambda: values(root["$defs"][schema["$ref"].rpartition("/")[2]], root, depth))
    if key := next((key for key in ("oneOf", "anyOf") if key in schema), None):
        rest = {name: value for name, value in schema.items() if name != key}
        return st.one_of([values(_both(rest, branch), root, depth) for branch in schema[key]])
    if "enum" in schema or "const" in schema:
        return st.sampled_from(schema.get("enum") or [schema["const"]])
    match schema.get("type", "string"):
        case list(kinds):
            return st.one_of([values(schema | {"type": kind}, root, depth) for kind in kinds])
        case "object":
            inner = {
                name: values(each, root, depth + 1) for name, each in schema.get("properties", {}).items()
            }
            needed = {name: inner.pop(name, st.just("a")) for name in schema.get("required", [])}
            return st.fixed_dictionaries(needed, optional=inner if depth < 4 else {})
        case "array":
            least = schema.get("minItems", 0)
            return st.lists(
                values(schema.get("items", {}), root, depth + 1), min_size=least, max_size=least + 2
            )
        case "integer" | "number" as kind:
            low = int(schema.get("minimum", schema.get("exclusiveMinimum", -5)))
            whole = st.integers(low, int(schema.get("maximum", low + 1000)))
            return whole if kind == "integer" else whole | whole.map(lambda number: number + 0.5)
        case "boolean":
            return st.booleans()
        case "null":
            return st.none()
    if "pattern" in schema:
        return st.from_regex(
            schema["pattern"], fullmatch=True, alphabet=st.characters(min_codepoint=32, max_codepoint=126)
        )
    text = st.text(_LETTERS, min_size=schema.get("minLength") or 1, max_size=schema.get("maxLength"))
    return _FORMATS.get(schema.get("format"), text)


def _both(one, other):
    properties = one.get("properties", {}) | other.get("properties", {})
    required = one.get("required", []) + other.get("required", [])
    return one | other | ({"properties": properties, "required": required} if properties else {})


def exercise(tool, server, count):
    """Make up to `count` different calls. Returns each call's arguments with the request that arrived."""
    schema, made = parameters_of(tool), []

    @settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(values(schema, schema))
    def call(args):
        try:
            tool.execute(validate_arguments(tool, args), ToolContext(None))
        except ToolError:
            assume(False)
        made.append((args, server.received[-1]))

    call()
    return made


class Judge:
    def __init__(self, document, url):
        self.document, self.url = copy.deepcopy(document), url
        if "openapi" in document:
            self.document["servers"] = [{"url": url}]
            for item in self.document["paths"].values():
                item.pop("servers", None)
            self.api = OpenAPI.from_dict(self.document, config=Config(spec_validator_cls=None))

    def check(self, route, args, received):
        """Returns who judged it, or raises if the request does not fit the operation, as in "GET /pets"."""
        if "swagger" in self.document:
            self._check_swagger(route, received)
            return "draft 4"
        method, template = route.split(" ", 1)
        operation, target = self.document["paths"][template][method.lower()], urlsplit(received.target)
        if any(each.get("style") in ("label", "matrix") for each in operation.get("parameters", [])):
            assert target.path == _expanded(template, operation["parameters"], args)
            return "uritemplate"
        body, kind = received.body, received.headers["Content-Type"] or ""
        content = operation.get("requestBody", {}).get("content", {})
        if encoding := content.get(_MULTIPART, {}).get("encoding"):
            # openapi-core follows styles only in the other kind of form, and only where they are defined.
            fields = content[_MULTIPART]["schema"].get("properties", {})
            styled = {
                name: encoding[name]
                for name, each in fields.items()
                if name in encoding
                and each.get("type")
                in (["object"] + ["array"] * (encoding[name].get("style") != "deepObject"))
            }
            content[_FORM] = content[_MULTIPART] | {"encoding": styled}
            parts = Request.from_values(method="POST", data=body, content_type=kind).form
            body, kind = urlencode(list(parts.items(multi=True))).encode(), _FORM
        found = re.fullmatch(re.sub(r"\{\w+\}", "([^/]+)", template.partition("#")[0]), target.path)
        request = MockRequest(
            self.url,
            received.method,
            target.path,
            path_pattern=template,
            view_args=dict(
                zip(re.findall(r"\{(\w+)\}", template), map(unquote, found.groups()), strict=True)
            ),
            args=parse_qsl(target.query, keep_blank_values=True),
            headers=received.headers.items(),
            data=body,
            content_type=kind,
        )
        self.api.validate_request(request)
        return "openapi-core"

    def _check_swagger(self, route, received):
        """openapi-core does not read 2.0, whose parameters are close to draft 4 of JSON Schema."""
        method, path = route.split(" ", 1)
        item, target = self.document["paths"][path], urlsplit(received.target)
        found = re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path), target.path)
        assert found, target.path
        assert received.method == method
        is_form = received.headers["Content-Type"] == _FORM
        form = Request.from_values(
            method="POST", data=received.body, content_type=received.headers["Content-Type"]
        ).form
        sent = {
            "path": {name: [unquote(text)] for name, text in found.groupdict().items()},
            "query": parse_qs(target.query, keep_blank_values=True),
            "formData": parse_qs(received.body.decode(), keep_blank_values=True)
            if is_form
            else form.to_dict(False),
        }
        for each in [*item.get("parameters", []), *item[method.lower()].get("parameters", [])]:
            if each["in"] == "body":
                given, schema = [received.json()] if received.body else [], each["schema"]
            else:
                texts = (
                    sent[each["in"]].get(each["name"])
                    if each["in"] in sent
                    else received.headers.get_all(each["name"])
                )
                given, schema = [_parsed(texts, each)] if texts else [], each | {"required": []}
            assert given or not each.get("required"), each["name"]
            for value in given:
                jsonschema.Draft4Validator(
                    schema | {"definitions": self.document.get("definitions", {})}
                ).validate(value)


def _expanded(template, parameters, args):
    """openapi-core finds no label or matrix parameter, and these styles are those of RFC 6570."""
    for each in parameters:
        operator = {"label": ".", "matrix": ";"}.get(each.get("style"), "")
        template = template.replace(
            f"{{{each['name']}}}", f"{{{operator}{each['name']}{'*' * each.get('explode', False)}}}"
        )
    # As pairs, or the library would sort an object's keys.
    return URITemplate(template).expand(
        {name: list(value.items()) if isinstance(value, dict) else value for name, value in args.items()}
    )


def _parsed(texts, parameter):
    if parameter["type"] != "array":
        [text] = texts
        return text if parameter["type"] == "string" else json.loads(text)
    if between := {"csv": ",", "ssv": " ", "pipes": "|", "tsv": "\t"}.get(
        parameter.get("collectionFormat", "csv")
    ):
        [text] = texts
        texts = text.split(between)
    return [_parsed([text], parameter["items"]) for text in texts]

"""Says in the terms of OpenAPI 3 what a 2.0 document says in its own."""

from typing import Any

from tools.sources.http_request import FORM, MULTIPART

Node = dict[str, Any]

_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}


def upgrade(document: Node, operation: Node, parameters: list[Node]) -> tuple[Node, list[Node]]:
    """The operation with its `servers` and `requestBody`, and the parameters that are not in the body."""
    schemes = operation.get("schemes") or document.get("schemes") or ["https"]
    host = document.get("host") and f"{'https' if 'https' in schemes else 'http'}://{document['host']}"
    operation = operation | {"servers": [{"url": (host or "") + document.get("basePath", "/")}]}
    consumes = operation.get("consumes") or document.get("consumes") or []
    if fields := [each for each in parameters if each["in"] == "formData"]:
        properties = {each["name"]: _schema(each) for each in fields}
        required = [each["name"] for each in fields if each.get("required") is True]
        form = {
            "schema": {"type": "object", "properties": properties, "required": required},
            "encoding": {each["name"]: _style(each) for each in fields},
        }
        kind = MULTIPART if MULTIPART in consumes and FORM not in consumes else FORM
        operation["requestBody"] = {"content": {kind: form}, "required": bool(required)}
    for body in (each for each in parameters if each["in"] == "body"):
        content = {kind: {"schema": body.get("schema", {})} for kind in consumes or ["application/json"]}
        operation["requestBody"] = body | {"content": content}
    others = (each for each in parameters if each["in"] not in ("body", "formData"))
    return operation, [
        each | _style(each) | {"schema": each.get("schema") or _schema(each)} for each in others
    ]


def _schema(parameter: Node) -> Node:
    schema = {key: value for key, value in parameter.items() if key != "required"}
    return schema | {"type": "string", "format": "binary"} if schema.get("type") == "file" else schema


def _style(parameter: Node) -> Node:
    written = parameter.get("collectionFormat", "csv")
    if parameter.get("type") != "array" or written == "multi":
        return {}
    return {"explode": False} | ({"style": _STYLES[written]} if written != "csv" else {})

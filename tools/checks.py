"""System checks for the tools in code."""

import re
from collections.abc import Iterator
from typing import Any

from django.core.checks import CheckMessage, Error
from jsonschema import SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from tools import registry
from tools.contract import APPROVALS, Tool
from tools.schema import Schema, parameters_of, walk
from tools.validation import validator_for

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
PERMISSION = re.compile(r"\w+\.\S+")


def check_tools(**kwargs: Any) -> list[CheckMessage]:
    return [
        Error(message, hint=hint, obj=registry.origin(tool), id=f"steward_tools.{code}")
        for tool in registry.code_tools().values()
        for code, message, hint in _problems(tool)
    ]


def _problems(tool: Tool) -> Iterator[tuple[str, str, str]]:
    if not NAME.fullmatch(tool.name):
        yield (
            "E001",
            f"Model servers refuse the tool name {tool.name!r}.",
            "Use 1 to 64 ASCII letters, digits, underscores and hyphens.",
        )
    if not str(tool.get_definition()["function"].get("description") or "").strip():
        yield (
            "E002",
            f"The tool {tool.name} has no description.",
            "Say what it does and when to use it, in the docstring or the definition. The model reads that.",
        )
    schema = parameters_of(tool)
    if fault := _schema_fault(schema):
        yield (
            "E003",
            f"The parameters of the tool {tool.name} are not a valid schema: {fault}",
            'Give a JSON Schema with "type": "object" that refers to nothing outside itself.',
        )
    if not (tool.approval is None or tool.approval in APPROVALS or callable(tool.approval)):
        yield (
            "E004",
            f"The tool {tool.name} has the unknown approval {tool.approval!r}.",
            'Use "none", "user", "staff", or a function of the arguments that returns one of them.',
        )
    if not fault and (
        unknown := [name for name in tool.sensitive if name not in schema.get("properties", {})]
    ):
        yield (
            "E005",
            f"The tool {tool.name} marks {unknown} as sensitive, but has no such parameter.",
            "Set `sensitive` to a list of parameter names. A misspelt one would be logged in the clear.",
        )
    needed = tool.permission if isinstance(tool.permission, list | tuple | set) else [tool.permission]
    for permission in [*needed, tool.approver_permission]:
        if permission and not (isinstance(permission, str) and PERMISSION.fullmatch(permission)):
            yield (
                "E006",
                f"The tool {tool.name} names the malformed permission {permission!r}.",
                'Write it as "app_label.codename", such as "shop.view_order".',
            )
    if tool.timeout is not None and not (isinstance(tool.timeout, int | float) and tool.timeout > 0):
        yield (
            "E007",
            f"The tool {tool.name} has the timeout {tool.timeout!r}.",
            "Give a number of seconds above zero, or None for the site's default.",
        )
    if not isinstance(tool.outbound, bool) or (tool.outbound and tool.effect != "read"):
        yield (
            "E008",
            f"The tool {tool.name} has outbound={tool.outbound!r} with the effect {tool.effect!r}.",
            "Set outbound=True only on a read. A tool that both changes something and reaches outsiders is "
            'effect="external", which is guarded anyway.',
        )


def _schema_fault(schema: Schema) -> str:
    if not isinstance(schema, dict) or schema.get("type") != "object":
        return "its type is not object."
    try:
        validator_for(schema)
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        for part in walk(schema):
            if "$ref" in part:
                resolver.lookup(part["$ref"])
    except SchemaError as error:
        return f"{error.message} (at {error.json_path})."
    except Unresolvable as error:
        return f"the reference {error.ref} leads nowhere."
    except (TypeError, ValueError) as error:
        return str(error)
    return ""

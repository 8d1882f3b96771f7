"""How the value of each kind of model field is written in a file, and read from one."""

import os
import re
from decimal import Decimal
from typing import Any

from django.db import models

from agents.models.money import money_text
from agents.transfer.document import NUMBER, Node
from agents.transfer.sections import key_field
from tools.plumbing import jsontext
from tools.plumbing.fields import JSONTextField

ADDRESSES = ("url", "base_url")  # the only fields that can come from the environment, since exports show them
_TAKEN_FOR = {"bool": "true or false", "int": "a number", "float": "a number", "timestamp": "a date"}


def default(field: Any) -> Any:
    return [] if field.many_to_many else _written(field.get_default())


def is_required(field: Any) -> bool:
    return not (field.blank or field.has_default())


def write(field: Any, row: models.Model) -> Any:
    value = getattr(row, field.name)
    if field.many_to_many:
        return sorted(getattr(other, key_field(field.related_model)) for other in value.all())
    if field.is_relation:
        return value and getattr(value, key_field(field.related_model))
    return value if isinstance(field, JSONTextField) else _written(value)


def read(field: Any, node: Node) -> Any:
    """The value as `write` would give it. Raises `BadFile`."""
    if node.kind == "null" and field.blank:
        return default(field)
    if node.kind == "null":
        raise node.problem("Give a value.")
    if field.many_to_many:
        return sorted({text(item) for item in node.items()})
    if isinstance(field, JSONTextField):
        return _data(node, expected=field.get_default())
    if isinstance(field, models.BooleanField):
        return _boolean(node)
    if isinstance(field, models.IntegerField):
        return whole_number(node)
    if isinstance(field, models.DecimalField):
        return _amount(node)
    if field.name in ADDRESSES and node.kind == "map":
        return _address(node)
    return text(node)


def text(node: Node) -> str:
    if node.kind in _TAKEN_FOR:
        raise node.problem(f"Expected text, but this reads as {_TAKEN_FOR[node.kind]}. Put it in quotes.")
    if node.kind in ("map", "seq"):
        raise node.problem("Expected text. Put it in quotes if it holds a colon or starts with [ or {.")
    return "" if node.kind == "null" else _written(node.value)


def _address(node: Node) -> str:
    if "env" not in node.value or node.value.keys() - {"env", "path"}:
        raise node.problem("Expected an address, or {env: NAME} with an optional path: to put after it.")
    name, path = text(node.at("env")), text(node.at("path"))
    address = os.environ.get(name, "").strip()
    if not address:
        raise node.at("env").problem(f"The environment variable {name} is not set.")
    if not address.lower().startswith(("http://", "https://")):  # it may be a secret, so it is not shown
        raise node.at("env").problem(f"The environment variable {name} holds no http or https address.")
    return f"{address.rstrip('/')}/{path.lstrip('/')}" if path else address


def whole_number(node: Node) -> int:
    if not re.fullmatch(r"-?(0|[1-9](_?[0-9]){0,20})(\.0)?", _scalar(node)):
        raise node.problem("Expected a whole number, such as 2000.")
    return int(Decimal(node.value))


def _amount(node: Node) -> str | None:
    if not re.fullmatch(r"-?([0-9]{1,20}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", _scalar(node)):
        raise node.problem('Expected a number with a decimal point and no currency sign, such as "5.00".')
    return money_text(Decimal(node.value))


def _boolean(node: Node) -> bool:
    word = _scalar(node).lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise node.problem("Expected true or false.")
    return word in ("true", "yes", "on")


def _data(node: Node, expected: Any = None) -> Any:
    """Free-form JSON. No field says what a value should be, so only JSON's own spellings are trusted."""
    if isinstance(expected, list):
        return [_data(item) for item in node.items()]
    if node.kind == "map" or isinstance(expected, dict):
        return {key: _data(item) for key, item in node.mapping().items()}
    if node.kind == "seq":
        return _data(node, [])
    if node.kind == "bool":
        if node.value.lower() not in ("true", "false"):
            raise node.problem(
                "This could be a word or a truth value. Put it in quotes, or write true or false."
            )
        return _boolean(node)
    if node.kind in ("int", "float"):
        if not NUMBER.match(node.value) or len(node.value) > 100 or re.search(r"[eE].?\d{4}", node.value):
            raise node.problem("This could be text or a number. Put it in quotes, or write it as 10 or 0.5.")
        # A recorded amount such as 54.00 must come back as it was written.
        return (jsontext.parse if "e" in node.value.lower() else jsontext.loads)(node.value)
    return None if node.kind == "null" else node.value


def _scalar(node: Node) -> str:
    return node.value.strip() if isinstance(node.value, str) else ""


def _written(value: Any) -> Any:
    if isinstance(value, Decimal):
        return money_text(value)
    # Browsers send a text area's lines with CRLF, which a block of YAML cannot hold.
    return str(value).replace("\r\n", "\n") if isinstance(value, str) else value

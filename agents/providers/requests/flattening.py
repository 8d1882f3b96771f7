"""Servers take only a plain object as a tool's parameters, with no choices or conditions at its top."""

import functools
from collections import defaultdict
from collections.abc import Iterator

from agents.providers.requests.schemas import DEFINED, both, map_children, types_of, without
from agents.providers.shapes import as_dict, as_dicts, as_text
from tools.plumbing import jsontext
from tools.schema import Schema

_RULES = ("anyOf", "oneOf", "not", "enum", "const", "if", "then", "else", "dependentSchemas")


def flatten(schema: Schema) -> tuple[Schema, Schema]:
    """An object with every parameter that a portable schema names, and the rules that this object lacks."""
    form = {"properties": {}, **without(schema, "$ref", "allOf", *_RULES), "type": "object"}
    is_plain = schema.keys().isdisjoint(("$ref", "allOf", *_RULES))
    if is_plain and all(name in form["properties"] for name in form.get("required", ())):
        return form, {}  # as nearly every tool is, and this runs for each in every request
    parameters = _Parameters(as_dict(schema.get("$defs")))
    required = parameters.collect(schema, certain=True)
    form["properties"] = properties = {name: parameters.schema_of(name) for name in parameters.names}
    if required:
        form["required"] = required

    def shortened(node: Schema) -> Schema:
        """The rules need not repeat what the object says of a parameter."""
        short = map_children(without(node, "properties"), shortened)
        if "properties" in node:
            named = as_dict(node["properties"]).items()
            short["properties"] = {name: {} if properties.get(name) == each else each for name, each in named}
        return short

    rules = [shortened(rule) for rule in parameters.rules]
    return form, functools.reduce(both, rules, {})


class _Parameters:
    def __init__(self, definitions: Schema) -> None:
        self.definitions = definitions
        self.opened: dict[str, list[str]] = {}  # what each definition requires
        self.names: dict[str, None] = {}
        self.certain: dict[str, list[Schema]] = defaultdict(list)  # what holds whichever choice is made
        self.possible: dict[str, list[Schema]] = defaultdict(list)
        self.rules: list[Schema] = []

    def collect(self, node: Schema, *, certain: bool) -> list[str]:
        """Note the parameters of this part. Gives those that it always requires."""
        required = list(node.get("required", ()))
        for name, value in as_dict(node.get("properties")).items():
            self.names[name] = None
            (self.certain if certain else self.possible)[name].append(as_dict(value))
        if certain and (rules := {key: node[key] for key in _RULES if key in node}):
            self.rules.append(rules)
        if name := as_text(node.get("$ref")).removeprefix(DEFINED):
            if name not in self.opened:
                self.opened[name] = []
                self.opened[name] = self.collect(self.definitions[name], certain=certain)
            required += self.opened[name]
        for part in as_dicts(node.get("allOf")):
            required += self.collect(part, certain=certain)
        for branches in _choices(node):
            each = [self.collect(branch, certain=False) for branch in branches]
            required += [name for first in each[:1] for name in first if all(name in one for one in each)]
        self.names |= dict.fromkeys(required)
        return list(dict.fromkeys(required))

    def schema_of(self, name: str) -> Schema:
        if any(self.certain[name]):
            return functools.reduce(both, self.certain[name])
        options = list({jsontext.dumps(option): option for option in self.possible[name]}.values())
        return {"anyOf": options} if len(options) > 1 else options[0] if options else {}


def _choices(node: Schema) -> Iterator[list[Schema]]:
    """Each is a list of schemas, one of which the arguments must fit."""
    for key in ("anyOf", "oneOf"):
        yield [branch for branch in as_dicts(node.get(key)) if {"object", None} & set(types_of(branch))]
    yield [
        {"properties": {name: {"const": each} for name, each in value.items()}, "required": list(value)}
        for value in as_dicts([node["const"]] if "const" in node else node.get("enum"))
    ]
    yield [as_dict(node.get("then")), as_dict(node.get("else"))] if "if" in node else []
    yield (
        [{}, *as_dicts(list(as_dict(node.get("dependentSchemas")).values()))]
        if "dependentSchemas" in node
        else []
    )

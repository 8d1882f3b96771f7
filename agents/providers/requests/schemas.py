"""JSON schemas as model servers want them."""

import re
from collections.abc import Callable
from typing import Any

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from agents.providers.shapes import as_text
from tools.plumbing import jsontext
from tools.schema import Schema, allows_strict, walk

MAX_INLINED = 200  # references; a few levels of shared definitions can multiply without end
DEFINED = "#/$defs/"

_MAPS = ("properties", "patternProperties", "dependentSchemas", "$defs")
_NESTED = (
    *("items", "prefixItems", "contains", "additionalProperties", "propertyNames"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else", "unevaluatedItems", "unevaluatedProperties"),
)
_FOR_REFERENCES = ("$ref", "$schema", "$id", "id", "$anchor", "$defs", "definitions")
# Servers compile a pattern with engines that lack Unicode properties and named groups.
_RARE_SYNTAX = re.compile(r"\\[pP]\{|\(\?<\w")
_NOTES = {"description", "title", "default", "examples", "deprecated", "$comment"}


class _CannotInline(Exception):
    pass


def portable(schema: Schema) -> Schema:
    """The same schema in draft 2020-12, and without references, which many chat templates do not follow.

    If it is recursive or would grow too large, all its references lead into a new `$defs` instead.
    """
    try:
        return _Rewriter(schema, inline=True).rewrite()
    except _CannotInline:
        return _Rewriter(schema, inline=False).rewrite()


class _Rewriter:
    def __init__(self, root: Schema, *, inline: bool) -> None:
        self.root, self.inline = root, inline
        self.inlined = 0
        self.resolver: Any = None
        self.names: dict[int, str] = {}  # of the targets, by their identity
        self.targets: list[Schema] = []

    def rewrite(self) -> Schema:
        schema = self._visit(self.root, (id(self.root),))
        # The list grows meanwhile. A long chain of definitions thus needs no deep recursion.
        definitions = {self.names[id(target)]: self._visit(target, ()) for target in self.targets}
        return schema | {"$defs": definitions} if definitions else schema

    def _visit(self, given: Schema, within: tuple[int, ...]) -> Schema:
        node = map_children(
            _modern(without(given, *_FOR_REFERENCES)), lambda child: self._visit(child, within)
        )
        if reference := as_text(given.get("$ref")):
            node = self._join(reference, node, within)
        if "array" in types_of(node):
            node.setdefault("items", {})  # OpenAI refuses an array without it, strict or not
        return node

    def _join(self, reference: str, node: Schema, within: tuple[int, ...]) -> Schema:
        if not (target := self._look_up(reference)):
            return node
        if not self.inline:
            return {"$ref": DEFINED + self._name(reference, target), **node}
        self.inlined += 1
        if id(target) in within or self.inlined > MAX_INLINED:
            raise _CannotInline
        return both(self._visit(target, (*within, id(target))), node)

    def _look_up(self, reference: str) -> Schema:
        """What leads nowhere or elsewhere stands for any value. Nothing is fetched."""
        try:
            if self.resolver is None:
                root = Resource.from_contents(self.root, default_specification=DRAFT202012)
                self.resolver = Registry().resolver_with_root(root)
            target = self.resolver.lookup(reference).contents
        except (Unresolvable, ValueError, TypeError, AttributeError):
            return {}
        return target if isinstance(target, dict) else {}

    def _name(self, reference: str, target: Schema) -> str:
        if id(target) not in self.names:
            name = re.sub(r"[^A-Za-z0-9_]", "", reference.rpartition("/")[2]) or "root"
            self.names[id(target)] = f"{name}-{len(self.names)}" if name in self.names.values() else name
            self.targets.append(target)
        return self.names[id(target)]


def _modern(node: Schema) -> Schema:
    """Claude refuses the spellings of earlier drafts, and local servers a parameter that is only `true`."""
    if isinstance(node.get("items"), list):
        node["prefixItems"], node["items"] = node["items"], node.pop("additionalItems", {})
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
            node[exclusive] = node.pop(bound)
    if isinstance(node.get("required"), bool):
        del node["required"]
    if isinstance(properties := node.get("properties"), dict):
        node["properties"] = {
            name: {} if value is True else value for name, value in properties.items() if value is not False
        }
    if "pattern" in node and _RARE_SYNTAX.search(as_text(node["pattern"])):
        return noted(without(node, "pattern"), in_words("It", {"pattern": node["pattern"]}))
    return node


def in_words(subject: str, rules: Schema) -> str:
    return f"{subject} must also match this JSON schema: {jsontext.dumps(rules)}" if rules else ""


def noted(node: Schema, note: str) -> Schema:
    return node | {"description": f"{as_text(node.get('description'))} {note}".strip()} if note else node


def both(first: Schema, second: Schema) -> Schema:
    """One schema for the values that fit the two."""
    clash = any(first[key] != second[key] for key in first.keys() & second.keys() - _NOTES)
    return {"allOf": [first, second]} if clash else first | second


def can_enforce(schema: dict[str, Any]) -> bool:
    """Whether `strict` may be sent with this schema. A server that cannot enforce it refuses the request."""
    if schema.get("type") != "object" or "anyOf" in schema or not allows_strict(_untitled(schema)):
        return False
    for part in walk(schema):
        looks_around = "(?" in as_text(part.get("pattern")).replace("(?:", "")
        if looks_around or (isinstance(part.get("type"), list) and {"object", "array"} & set(part["type"])):
            return False
    return True


def _untitled(node: Schema) -> Schema:
    return map_children(without(node, "title"), _untitled)


def types_of(node: Schema) -> list[Any]:
    named = node.get("type")
    return named if isinstance(named, list) else [named]


def without(node: Schema, *keys: str) -> Schema:
    return {key: value for key, value in node.items() if key not in keys}


def map_children(node: Schema, change: Callable[[Schema], Any]) -> Schema:
    """Changes `node` in place."""

    def apply(child: Any) -> Any:
        if isinstance(child, list):
            return [apply(item) for item in child]
        return change(child) if isinstance(child, dict) else child

    for key, value in node.items():
        if key in _MAPS and isinstance(value, dict):
            node[key] = {name: apply(child) for name, child in value.items()}
        elif key in _NESTED:
            node[key] = apply(value)
    return node

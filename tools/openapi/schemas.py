"""Turns the schemas of one operation into JSON Schema 2020-12 for what a client may send.

References are replaced by what they name, and the parts of `allOf` are merged. A schema that contains itself
becomes a definition.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from django.utils.translation import gettext as _

from tools.openapi.document import Document
from tools.openapi.errors import Unusable
from tools.plumbing import jsontext, patterns
from tools.plumbing.jsontext import as_text
from tools.schema import Schema

MAX_INLINE_CHARS = 40_000
MAX_CHARS = 200_000
MAX_LEVELS = 18  # deeper, it would not fit in a configuration file

_NOTES = ("description", "default", "format")  # where parts differ, the outermost counts
_RULES = (
    *("type", "enum", "const", "pattern", "minLength", "maxLength", "multipleOf", "minimum", "maximum"),
    *("exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems", "uniqueItems", "minContains"),
    *("maxContains", "minProperties", "maxProperties", "dependentRequired"),
)
_CONDITIONS = ("not", "if", "then", "else")
_NOTHING: Schema = {"not": {}}

Ids = frozenset[int]


class TooLarge(Unusable):
    pass


class Schemas:
    """With `shared`, every object is a definition, which is smaller where objects repeat."""

    def __init__(self, document: Document, shared: bool) -> None:
        self.document, self.shared, self.chars = document, shared, 0
        self.names: dict[Ids, str] = {}
        self.definitions: dict[str, Schema] = {}
        self.waiting: list[tuple[list[Schema], Ids]] = []
        self.labels: dict[int, str] = {}
        self.held: dict[int, Schema] = {}  # parts are known by `id`, so none may be freed

    def standalone(self, written: Sequence[Any]) -> Schema:
        """One schema for a value that must fit all of these, with the definitions that it needs."""
        schema = self._convert(written, ())
        while self.waiting:
            parts, here = self.waiting.pop()
            self.definitions[self.names[_ids(parts)]] = self._merge(parts, (_ids(parts),), here)
        needed, unread = dict[str, Schema](), [schema]
        while unread:
            for name in re.findall(r'"\$ref": "#/\$defs/(\w+)"', text := jsontext.dumps(unread.pop())):
                if name not in needed and name in self.definitions:
                    unread.append(needed.setdefault(name, self.definitions[name]))
            self.document.spend(len(text))
        return schema | ({"$defs": needed} if needed else {})

    def parts(self, written: Sequence[Any], here: Ids = frozenset()) -> list[Schema]:
        """All that apply to one value through `$ref` and `allOf`, each once, the outermost first."""
        found, seen, unread = [], set(here), list(reversed(written))
        while unread:
            self.document.spend(10)
            part = _NOTHING if (part := unread.pop()) is False else part
            if part is True or id(part) in seen:
                continue
            seen.add(id(self.held.setdefault(id(part), part)))
            if "$dynamicRef" in part:
                raise Unusable(_("It uses $dynamicRef, which is not supported."))
            unread += reversed(part.get("allOf", []))
            if "$ref" in part:
                unread.append(self.document.lookup(part["$ref"]))
                self.labels[id(unread[-1])] = part["$ref"].rpartition("/")[2]
            if part.keys() - {"$ref"}:
                found.append(part)
        return found

    def properties(self, parts: Sequence[Schema]) -> tuple[dict[str, list[Any]], list[str]]:
        """The schemas of each property that is not read-only, and the names of those that are required."""
        written: dict[str, list[Any]] = {}
        for part in parts:
            for name, schema in part.get("properties", {}).items():
                written.setdefault(name, []).append(schema)
        fixed = {name for name in written if stated(self.parts(written[name]), "readOnly") is True}
        required = (
            name for part in parts if isinstance(part.get("required"), list) for name in part["required"]
        )
        return (
            {name: schemas for name, schemas in written.items() if name not in fixed},
            [name for name in dict.fromkeys(map(as_text, required)) if name not in fixed],
        )

    def _convert(self, written: Sequence[Any], inside: tuple[Ids, ...], here: Ids = frozenset()) -> Schema:
        """`inside` are the schemas around it, and `here` the parts that apply to the same value already."""
        parts = self.parts(written, here)
        key = _ids(parts)
        if key not in self.names and key not in inside:
            if (
                self.shared
                and inside
                and any(part.keys() & {"properties", "oneOf", "anyOf"} for part in parts)
            ):
                self.waiting.append((parts, here))
            else:
                schema = self._merge(parts, (*inside, key), here)
                if key not in self.names:
                    return schema
                self.definitions[self.names[key]] = schema
        if key not in self.names:
            label = next((self.labels[id(part)] for part in parts if id(part) in self.labels), "Object")
            name = re.sub(r"[^A-Za-z0-9]", "", label)[:40] or "Object"
            self.names[key] = f"{name}_{len(self.names)}" if name in self.names.values() else name
        self._grow(30)
        return {"$ref": f"#/$defs/{self.names[key]}"}

    def _merge(self, parts: list[Schema], inside: tuple[Ids, ...], here: Ids) -> Schema:
        if len(inside) > MAX_LEVELS:
            raise TooLarge(_("Its schemas are nested more than %d levels deep.") % MAX_LEVELS)
        pieces = [{key: value} for part in parts for key, value in _rules(part).items()]
        schema = {key: value for key in _NOTES if (value := stated(parts, key)) is not None}
        self._grow(20 + len(jsontext.dumps([schema, pieces])))
        pieces += [piece for part in parts for piece in self._choices(part, inside, here | _ids(parts))]
        for piece in pieces:
            if schema.keys().isdisjoint(piece):
                schema |= piece
            elif any(schema.get(key) != value for key, value in piece.items()):
                schema.setdefault("allOf", []).append(piece)
        schema |= self._members(parts, inside)
        if "properties" in schema:
            schema.setdefault("type", "object")
        if isinstance(schema.get("type"), str) and stated(parts, "nullable") is True:
            schema["type"] = [schema["type"], "null"]
        return schema

    def _members(self, parts: list[Schema], inside: tuple[Ids, ...]) -> Schema:
        properties, required = self.properties(parts)
        self._grow(sum(map(len, [*properties, *required])))
        schema: Schema = {"required": required} if required else {}
        if any("properties" in part for part in parts):
            schema["properties"] = {name: self._convert(each, inside) for name, each in properties.items()}
        for key in ("items", "additionalProperties", "unevaluatedProperties", "propertyNames", "contains"):
            if written := [part[key] for part in parts if key in part]:
                schema[key] = False if False in written else self._convert(written, inside)
        if first := stated(parts, "prefixItems"):
            schema["prefixItems"] = [self._convert([each], inside) for each in first]
        if named := stated(parts, "patternProperties"):
            schema["patternProperties"] = {
                name: self._convert([each], inside) for name, each in named.items()
            }
        return schema

    def _choices(self, part: Schema, inside: tuple[Ids, ...], here: Ids) -> Iterable[Schema]:
        for key in ("oneOf", "anyOf"):
            branches = part.get(key, [])
            # A child that extends its parent may be one of that parent's branches: the choice is made.
            if branches and not any(self._identity(each) in here for each in branches):
                yield {
                    key: [self._convert([each, *self._tag(part, each)], inside, here) for each in branches]
                }
        if conditions := {
            key: self._convert([part[key]], inside, here) for key in _CONDITIONS if key in part
        }:
            yield conditions

    def _identity(self, written: Any) -> int | None:
        return next((id(part) for part in self.parts([written]) if "$ref" not in part), None)

    def _tag(self, union: Schema, branch: Any) -> list[Schema]:
        """What a discriminator demands of a branch, without which the branches may all fit one value."""
        rule = union.get("discriminator")
        if not (isinstance(rule, dict) and isinstance(branch, dict) and "$ref" in branch):
            return []
        name, names = rule["propertyName"], (branch["$ref"].rpartition("/")[2], branch["$ref"])
        own = self.parts(self.properties(self.parts([branch]))[0].get(name, []))
        values = [value for value, target in rule.get("mapping", {}).items() if target in names]
        if not values and any(part.keys() & {"enum", "const"} for part in own):
            return [{"required": [name]}]
        return [{"required": [name], "properties": {name: {"enum": values or [names[0]]}}}]

    def _grow(self, chars: int) -> None:
        self.document.spend(chars)
        self.chars += chars
        if self.chars > (MAX_CHARS if self.shared else MAX_INLINE_CHARS):
            raise TooLarge(_("Its schemas have more than %s characters.") % f"{MAX_CHARS:,}")


def stated(parts: Iterable[Schema], key: str) -> Any:
    return next((part[key] for part in parts if part.get(key) is not None), None)


def _ids(parts: Iterable[Schema]) -> Ids:
    return frozenset(map(id, parts))


def _rules(part: Schema) -> Schema:
    rules = {key: part[key] for key in _RULES if key in part and (part[key] is not None or key == "const")}
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(rules.get(exclusive), bool) and rules.pop(exclusive) and bound in rules:  # before 3.1
            rules[exclusive] = rules.pop(bound)
    if rules.get("type") == "string" and "enum" in rules:  # in YAML, people forget to quote 1 and true
        rules["enum"] = [each if each is None else as_text(each) for each in rules["enum"]]
    try:
        patterns.check(rules.get("pattern", ""))
    except patterns.Unusable:  # written for another engine; the API still checks it
        del rules["pattern"]
    return rules

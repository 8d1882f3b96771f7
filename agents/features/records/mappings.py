"""Which fields can take an agent's output, and whether a mapping fits the model and the agent."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import Model
from django.utils.translation import gettext as _

from agents.definitions.catalog import find
from agents.definitions.spec import AgentSpec
from agents.errors import NotFound
from tools.sources.django_models import catalog, values
from tools.sources.django_models.catalog import Column


def writable(model: type[Model]) -> dict[str, Column]:
    """By name. A column has a `label` and the model's `field`. No secret, key, relation or file is one."""
    columns = {} if catalog.is_closed(model) else catalog.columns(model)
    return {name: column for name, column in columns.items() if column.is_writable and not column.is_key}


def problems(model: type[Model], mapping: Any, agent: AgentSpec | None = None) -> list[str]:
    """Why this mapping cannot work, each with its remedy. What a code agent returns cannot be known."""
    if not isinstance(mapping, Mapping) or not all(isinstance(key, str) and key for key in mapping.values()):
        return [_("Give each field the key of the agent's output that fills it, as in {team: team}.")]
    columns = writable(model)
    text = _("The field “%(field)s” of %(model)s does not exist or cannot be written. Choose from: %(all)s.")
    facts = {"model": model._meta.label, "all": ", ".join(columns) or _("none")}
    found = [text % (facts | {"field": name}) for name in mapping if name not in columns]
    if found or not (mapping and agent and (agent.output_schema or agent.steps)):
        return found
    wanted = [(columns[name], key) for name, key in mapping.items()]
    no_keys = _(
        "The workflow's answer has no keys to fill fields with. "
        "End it with one call of a tool, or of an agent that has an output schema."
    )
    return min((list(_misfits(each, wanted)) for each in _outputs(agent)), key=len, default=[no_keys])


def schema_for(model: type[Model], mapping: Mapping[str, str]) -> dict[str, Any]:
    """A JSON schema of the output that fills these fields."""
    columns = writable(model)
    properties = {key: _schema_of(columns[name]) for name, key in mapping.items() if name in columns}
    return {"type": "object", "properties": properties, "required": list(properties)}


def choice(column: Column, value: Any) -> Any:
    """The stored value of the choice with this value or label, or None. Agents are shown the labels."""
    choices, text = column.field.flatchoices, str(value).strip()
    exact = (stored for stored, _label in choices if str(stored) == text)
    alike = (pair[0] for side in (1, 0) for pair in choices if str(pair[side]).casefold() == text.casefold())
    return next(exact, next(alike, None))


def _outputs(agent: AgentSpec, through: tuple[str, ...] = ()) -> Iterator[dict[str, Any]]:
    """The schema of each structured output that it may end with. It is empty if only a run can tell."""
    if agent.in_code or agent.output_schema is not None or agent.name in through:
        yield agent.output_schema or {}
        return
    for step in reversed(agent.steps):
        if step.get("for_each") is not None:  # it gives a list, or is skipped for want of items
            continue
        if "tool" in step:
            yield {}
        elif "agent" in step:
            try:
                yield from _outputs(find(step["agent"]), (*through, agent.name))
            except NotFound:
                yield {}
        if step.keys() & {"agent", "tool", "say"} and not (step.get("when") or step.get("may_fail")):
            return


def _schema_of(column: Column) -> dict[str, Any]:
    schema, field = values.schema_of(column), column.field
    schema["description"] = ". ".join(filter(None, [column.label, schema.get("description")]))
    if column.is_free_text and field.max_length:
        schema["maxLength"] = field.max_length
    if "enum" in schema and column.kind == "text":  # or an answer in the row's own words would be sent back
        labels = [str(label) for stored, label in field.flatchoices if stored]
        schema["enum"] = list(dict.fromkeys([*schema["enum"], *labels, *[""] * field.blank]))
    if field.blank and field.null:
        schema["type"] = [schema["type"], "null"]
        schema |= {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return schema


def _misfits(schema: dict[str, Any], wanted: list[tuple[Column, str]]) -> Iterator[str]:
    """Only what is certain. A schema that is put together from others is judged by the answers."""
    if "type" in schema and "object" not in schema["type"]:
        yield _("The agent's output is not an object with keys. Change its output schema, or remove that.")
        return
    known = schema.get("properties")
    if not known or schema.keys() & {"$ref", "allOf", "anyOf", "oneOf", "patternProperties"}:
        return
    for column, key in wanted:
        part = known[key] if isinstance(known.get(key), dict) else {}
        facts = {"key": key, "field": column.path, "keys": ", ".join(known)}
        offered = part.get("enum", ()) if column.field.choices else ()
        if key not in known:
            yield _("The agent's output has no key “%(key)s”. Choose from: %(keys)s.") % facts
        elif part.get("type") in ("array", "object"):
            text = _("The key “%(key)s” holds several values, and “%(field)s” takes one. Choose another key.")
            yield text % facts
        elif strange := [str(v) for v in offered if v not in (None, "") and choice(column, v) is None]:
            text = _("The key “%(key)s” can be %(values)s, which “%(field)s” does not take. Change either.")
            yield text % (facts | {"values": ", ".join(strange)})

"""An edit of an agent that is checked but not stored: what saving, drafts and the playground share."""

from dataclasses import dataclass, replace
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from agents.definitions import registry
from agents.definitions.spec import AgentSpec
from agents.errors import Forbidden
from agents.feature import features
from agents.models import Agent, Preset, Tone
from agents.models.version import AGENT_KEYS, agent_values
from agents.naming import DEFAULT_EMOJI, label_for
from agents.services.access import Actor
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.references import AGENT, references
from tools.plumbing import jsontext


def _is_list(key: str) -> bool:
    return isinstance(getattr(AgentSpec, key, None), tuple)


def is_name_list(key: str) -> bool:
    return _is_list(key) and any(reference.key == key for reference in references(Agent))


@dataclass(frozen=True)
class Edit:
    before: dict[str, Any]
    after: dict[str, Any]
    row: Agent  # a copy that holds `after`, but for the groups
    groups: list[Group]

    @property
    def changes(self) -> dict[str, Any]:
        return {key: value for key, value in self.after.items() if value != self.before[key]}


def spec_of(values: dict[str, Any], version: int | None = None) -> AgentSpec:
    return AgentSpec.from_data(values | {"version": version})


def trial_spec(values: dict[str, Any], version: int | None = None) -> AgentSpec:
    """For someone who may edit the agent, and who need not be in its audience to try it."""
    return replace(spec_of(values, version), audience="users")


def require_editor(actor: Actor, agent: Agent, *others: dict[str, Any], action: str = "change") -> None:
    """The actor may edit the agent as it is, and as it would be with each of these values."""
    actor.require(f"steward.{action}_agent", "configure")
    Inventory().require(actor, map(spec_of, [agent_values(agent), *others]))


def check_edit(actor: Actor, values: dict[str, Any], agent: Agent | None = None) -> Edit:
    """Raises `Forbidden`, or `ValidationError` by field. Keys that are left out stay as they are."""
    actor.require("steward.change_agent" if agent else "steward.add_agent", "configure")
    before = agent_values(agent or Agent())
    after = before | _typed(values)
    after["label"] = after["label"] or label_for(after["name"])
    after["emoji"] = after["emoji"] or DEFAULT_EMOJI
    after["groups"] = sorted(after["groups"])

    inventory = Inventory()
    inventory.require(actor, map(spec_of, [before, after] if agent else [after]))
    if before["guard_untrusted"] and not after["guard_untrusted"] and not actor.is_unrestricted:
        raise Forbidden("forbidden", _("Only a superuser may switch off confirmation after untrusted text."))

    row = Agent(**{key: value for key, value in after.items() if key not in ("preset", "tone", "groups")})
    row.preset = Preset.objects.filter(key=after["preset"]).first() if after["preset"] else None
    row.tone = Tone.objects.filter(key=after["tone"]).first() if after["tone"] else None
    if agent:
        row.pk, row.version, row._state.adding = agent.pk, agent.version, False
    edit = Edit(before, after, row, list(Group.objects.filter(name__in=after["groups"])))
    errors: dict[str, Any] = {}
    try:
        row.full_clean(exclude=["preset", "tone"])
    except ValidationError as error:
        errors = error.update_error_dict({})
    for each in features():
        errors |= each.objections(edit, inventory)
    if errors := errors | _name_errors(edit) | _reference_errors(edit, inventory):
        raise ValidationError(errors)
    return edit


def text_error(value: Any) -> str:
    if not isinstance(value, str):
        return _("Give a text.")
    return _("This holds a character that cannot be stored.") if jsontext.clean_text(value) != value else ""


def _typed(values: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(values, dict):
        raise ValidationError({"__all__": _("Give the settings as keys and values.")})
    if errors := {str(key): error for key, value in values.items() if (error := _type_error(key, value))}:
        raise ValidationError(errors)
    plain = jsontext.plain(values)
    return {key: list(dict.fromkeys(value)) if is_name_list(key) else value for key, value in plain.items()}


def _type_error(key: str, value: Any) -> str:
    if key not in AGENT_KEYS:
        return _("An agent has no such setting.")
    if key == "steps":
        is_list = isinstance(value, list | tuple) and all(isinstance(item, dict) for item in value)
        return _json_error(value) if is_list else _("Give a list of steps, each with keys and values.")
    if _is_list(key):
        if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
            return _("Give a list of texts.")
        return text_error(" ".join(value))
    if value is None and Agent._meta.get_field(key).null:
        return ""
    if key == "output_schema":
        return _json_error(value) if isinstance(value, dict) else _("Give a JSON schema, which is an object.")
    if key == "max_turns":
        return "" if type(value) is int else _("Give a whole number.")
    if Agent._meta.get_field(key).get_internal_type() == "BooleanField":
        return "" if isinstance(value, bool) else _("Give true or false.")
    return text_error(value)


def _json_error(value: Any) -> str:
    try:
        jsontext.check_depth(value)
        jsontext.plain(value)
    except (TypeError, ValueError) as error:
        return str(error)
    return ""


def _name_errors(edit: Edit) -> dict[str, str]:
    if "name" not in edit.changes:
        return {}
    if edit.row.pk:
        return {"name": _("The name cannot change: programs, budgets and the log refer to it.")}
    if edit.row.name in registry.names():
        return {"name": _("An agent that is written in code has this name. Choose another.")}
    return {}


def _reference_errors(edit: Edit, inventory: Inventory) -> dict[str, str]:
    """Only what is new must exist. A tool that has gone missing stays, since it may come back."""
    errors, after = {}, edit.after
    for reference in references(Agent):
        key, known = reference.key, {*reference.listed(edit.before[reference.key])}
        if reference.target is AGENT:
            known.add(after["name"])
        given = [after[key]] if isinstance(after[key], str) else after[key] or ()
        new = [name for name in given if name not in known]
        if unknown := [name for name in new if name not in reference.target.names(inventory)]:
            facts = {"noun": reference.target.noun, "names": ", ".join(map(repr, unknown))}
            errors[key] = _("There is no %(noun)s %(names)s.") % facts
    if after["audience"] == "groups" and not after["groups"] and edit.changes.keys() & {"audience", "groups"}:
        errors["groups"] = _("Choose at least one group, or another audience.")
    return errors

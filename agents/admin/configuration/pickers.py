"""How the agent form names things: searchable lists of checkboxes, and lists to choose one from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _

from agents.principals import Principal
from agents.services.configuration.inventory import Inventory
from tools import Tool
from tools import registry as tool_registry
from tools.admin.base import KeepingSelect

EFFECTS = {"read": _("reads"), "write": _("changes data"), "external": _("acts outside")}
APPROVALS = {"none": "", "user": _("the user confirms"), "staff": _("staff approve")}

DESCRIPTION_CHARS = 240


@dataclass(frozen=True)
class Choice:
    name: str
    description: Any = ""
    badges: Sequence[tuple[str, Any]] = ()  # a style and a text
    offers: Sequence[str] = ()  # what it adds to the tools that the model is shown at once
    locked: bool = False

    def as_row(self, field: str, chosen: bool, disabled: bool) -> str:
        """Not a template, which would take most of a second for a thousand tools."""
        description = str(self.description)
        if len(description) > DESCRIPTION_CHARS:
            description = description[: DESCRIPTION_CHARS - 1] + "…"
        return format_html(
            '<li><label><input type="checkbox" name="{}" value="{}" data-offers="{}"{}> '
            '<span><strong>{}</strong> {}<span class="steward-quiet">{}</span></span></label></li>\n',
            field,
            self.name,
            json.dumps(list(self.offers)),
            " checked" * chosen + " disabled" * (disabled or (self.locked and not chosen)),
            self.name,
            format_html_join("", '<span class="steward-badge steward-{}">{}</span> ', self.badges),
            description,
        )


class Picker(forms.CheckboxSelectMultiple):
    template_name = "admin/steward/configuration/picker.html"
    entries: Sequence[Choice] = ()
    empty: Any = ""

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        attrs, chosen = self.build_attrs(self.attrs, attrs), set(value or ())
        rows = [
            entry.as_row(name, entry.name in chosen, bool(attrs.get("disabled"))) for entry in self.entries
        ]
        return {"widget": {"name": name, "attrs": attrs}, "rows": rows, "empty": self.empty}


class PickerField(forms.MultipleChoiceField):
    widget = Picker

    def __init__(self, label: Any, empty: Any, help_text: Any = "") -> None:
        super().__init__(label=label, help_text=help_text, required=False)
        self.widget.empty = empty
        self.widget.attrs["aria-label"] = label

    def offer(self, entries: Sequence[Choice], chosen: Sequence[str]) -> None:
        """What is chosen comes first. What has gone missing stays listed, so saving does not drop it."""
        known = {entry.name for entry in entries}
        note = _("This no longer exists, so the agent does without it. Untick it to remove it.")
        missing = [Choice(name, note, [("bad", _("missing"))]) for name in chosen if name not in known]
        self.widget.entries = sorted([*missing, *entries], key=lambda entry: entry.name not in chosen)

    def valid_value(self, value: Any) -> bool:
        return True  # the service decides


class NameField(forms.TypedChoiceField):
    widget = KeepingSelect

    def __init__(self, label: Any) -> None:
        super().__init__(label=label, required=False, empty_value=None)

    def valid_value(self, value: Any) -> bool:
        return True  # the service decides


def tool_choices(inventory: Inventory, user: Any) -> list[Choice]:
    enabled = tool_registry.with_policies(inventory.tools.values())
    choices = []
    for name, tool in inventory.tools.items():
        locked = not tool.is_available(user)
        badges = [
            (tool.effect, EFFECTS[tool.effect]),
            ("plain", _approval(tool)),
            ("bad", "" if name in enabled else _("switched off")),
            ("bad", _("you may not use it") if locked else ""),
        ]
        choices.append(
            Choice(name, tool.description, [badge for badge in badges if badge[1]], [name], locked)
        )
    return choices


def _approval(tool: Tool) -> Any:
    return _("may need approval") if callable(tool.approval) else APPROVALS[tool.approval_for({})]


def group_choices(inventory: Inventory) -> list[Choice]:
    choices = []
    for name, group in inventory.groups.items():
        tools = [tool for tool in group.tools if tool in inventory.tools]
        description = f"{group.description} ({', '.join(tools)})".strip() if tools else group.description
        badges = [("plain", _("on demand"))] if group.on_demand else []
        choices.append(Choice(name, description, badges, [] if group.on_demand else tools))
    return choices


def delegate_choices(inventory: Inventory, but: str | None) -> list[Choice]:
    return [
        Choice(name, spec.description, [("plain", _("in code"))] if spec.in_code else [], [f"ask_{name}"])
        for name, spec in sorted(inventory.agents.items())
        if name != but
    ]


def knowledge_choices(inventory: Inventory, editor: Principal) -> list[Choice]:
    choices = []
    for name, base in inventory.knowledge.items():
        locked = not base.admits(editor)
        badges = [("plain", base.get_audience_display()), *[("bad", _("you may not read it"))] * locked]
        choices.append(Choice(name, base.description, badges, locked=locked))
    return choices

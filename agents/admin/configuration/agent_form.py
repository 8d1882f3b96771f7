from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.utils.translation import gettext_lazy as _

from agents.admin.configuration.pickers import (
    Choice,
    NameField,
    PickerField,
    delegate_choices,
    group_choices,
    knowledge_choices,
    tool_choices,
)
from agents.admin.configuration.versions import VersionedForm
from agents.admin.fields import LinesField
from agents.models import Agent, Preset, Tone
from agents.models.version import AGENT_KEYS
from agents.services.access import Actor
from agents.services.configuration.agent_edit import is_name_list
from agents.services.configuration.inventory import Inventory
from tools.plumbing.fields import JsonField

MANY_TOOLS = 20
MANY_TOOLS_WARNING = _(
    "This agent is offered %(count)s tools at once. Models choose badly among more than %(limit)s: remove "
    "some, or put them in tool groups that load on demand."
)

AUDIENCE_FIELDSETS: Any = [
    (_("Who can use it"), {"fields": ["active", "audience", "groups", "starters"]}),
    (
        _("The bubble"),
        {
            "classes": ["collapse"],
            "fields": ["bubble_greeting", "bubble_colour", "bubble_position", "bubble_origins"],
        },
    ),
]
FIELDSETS: Any = [
    (_("Who it is"), {"fields": ["name", ("label", "emoji"), "description"]}),
    (_("How it answers"), {"fields": ["system_prompt", "use_master_prompt", ("tone", "preset")]}),
    (
        _("What it can do"),
        {"fields": ["allowed_tools", "all_tools", "tool_groups", "delegates", "hand_over_on_failure"]},
    ),
    (_("What it knows"), {"fields": ["knowledge", "search_first", "memory", "knows_user"]}),
    *AUDIENCE_FIELDSETS,
    (
        _("Limits, safety and privacy"),
        {
            "classes": ["collapse"],
            "fields": ["max_turns", "output_schema", "guard_untrusted", "show_details", "keep_payloads"],
        },
    ),
    (None, {"fields": ["note"]}),
]


def _area(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "dir": "auto"})


def _from_model(name: str, **options: Any) -> Any:
    return Agent._meta.get_field(name).formfield(**options)  # type: ignore[union-attr]


class AgentForm(VersionedForm):
    stamp = forms.CharField(widget=forms.HiddenInput, required=False)  # of the draft that is being edited
    name = _from_model("name", help_text=_("For programs, such as customer_support. It cannot change later."))
    label = _from_model("label", help_text=_("What people see. By default, the name in Title Case."))
    emoji = _from_model("emoji")
    description = _from_model(
        "description", widget=_area(2), help_text=_("What it helps with. People and other agents read this.")
    )
    system_prompt = _from_model(
        "system_prompt",
        widget=_area(10),
        help_text=_("Its instructions, in plain words: its job, when to use which tool, and what not to do."),
    )
    use_master_prompt = _from_model("use_master_prompt", help_text=_("Adds the site's rules for all agents."))
    tone = NameField(_("Tone"))
    preset = NameField(_("Model preset"))
    allowed_tools = PickerField(
        _("Tools"),
        _("There are no tools yet."),
        _("Each person gets only those that they may use themselves."),
    )
    all_tools = _from_model("all_tools")
    tool_groups = PickerField(_("Tool groups"), _("There are no tool groups yet."))
    delegates = PickerField(_("Agents it may ask"), _("There are no other agents yet."))
    knowledge = PickerField(
        _("Knowledge"),
        _("There are no knowledge bases yet."),
        _("Each person's question is looked up only in those whose audience they belong to."),
    )
    search_first = _from_model("search_first")
    memory = _from_model("memory")
    knows_user = _from_model("knows_user")
    hand_over_on_failure = _from_model("hand_over_on_failure")
    bubble_greeting = _from_model("bubble_greeting", widget=_area(2))
    bubble_colour = _from_model("bubble_colour")
    bubble_position = _from_model("bubble_position")
    bubble_origins = LinesField(
        label=_("Other sites"),
        help_text=_("Those that may show the bubble to their visitors. One a line, as https://example.com."),
        required=False,
        widget=_area(2),
    )
    active = _from_model("active", help_text=_("Nobody can use an inactive agent, but you can try it here."))
    audience = _from_model("audience")
    groups = PickerField(_("Groups"), _("There are no groups of users yet."))
    starters = LinesField(
        label=_("Starter prompts"),
        help_text=_("One a line. The chat page offers them in a new conversation."),
        required=False,
        widget=_area(3),
    )
    max_turns = _from_model("max_turns", min_value=1, max_value=100)
    output_schema = JsonField(
        label=_("Output schema"),
        help_text=_("For programs: a JSON schema, if the answer must be data and not text."),
        required=False,
        widget=_area(4),
    )
    guard_untrusted = _from_model("guard_untrusted")
    show_details = _from_model("show_details")
    keep_payloads = _from_model("keep_payloads")

    class Media:
        js = [forms.Script("steward/admin/agent-form.js", type="module")]

    def __init__(self, data: Any, *, initial: dict[str, Any], actor: Actor, adding: bool) -> None:
        super().__init__(data, initial=initial)
        fields: dict[str, Any] = self.fields
        fields["name"].disabled = not adding
        if not actor.is_unrestricted:
            fields["all_tools"].disabled = True
            fields["all_tools"].help_text = _("Only a superuser may give an agent every tool.")
            fields["guard_untrusted"].disabled = initial["guard_untrusted"]
        presets = list(Preset.objects.values_list("key", "model", "active"))
        active = next((key for key, _model, is_active in presets if is_active), _("none yet"))
        fields["preset"].choices = [
            ("", _("The active one (%s)") % active),
            *((key, f"{key} ({model})") for key, model, _active in presets),
        ]
        fields["tone"].choices = [("", _("None")), *Tone.objects.values_list("key", "label")]
        self.inventory = inventory = Inventory()
        itself = None if initial["name"] in initial["delegates"] else initial["name"]
        for name, entries in {
            "allowed_tools": tool_choices(inventory, actor.user),
            "tool_groups": group_choices(inventory),
            "delegates": delegate_choices(inventory, but=itself),
            "knowledge": knowledge_choices(inventory, actor.principal),
            "groups": [Choice(group.name) for group in Group.objects.order_by("name")],
        }.items():
            fields[name].offer(entries, self[name].value() or [])

    def value(self, name: str) -> Any:
        entered, stored = super().value(name), self.initial.get(name, [])
        if is_name_list(name):  # checkboxes have no order
            return [item for item in dict.fromkeys([*stored, *entered]) if item in entered]
        if name == "starters" and entered == self.fields[name].clean("\n".join(stored)):
            return stored  # which may hold a line break
        return entered

    def values(self) -> dict[str, Any]:
        return {key: self.value(key) for key in AGENT_KEYS if key in self.fields}

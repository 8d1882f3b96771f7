"""Changing agents, tones and the master prompt. The admin, REST, imports and restoring all come here.

Each function raises `Forbidden`, or Django's `ValidationError` by field.
"""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from agents.errors import Conflict
from agents.models import Agent, MasterPrompt, Tone, Version
from agents.models.version import MASTER_PROMPT, leave_unrecorded
from agents.services.access import Actor
from agents.services.access.lookup import get_or_not_found
from agents.services.configuration.agent_edit import check_edit, require_editor, text_error
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.references import TONE, users_of
from tools.plumbing import jsontext

TONE_KEYS = ("key", "label", "prompt")


@transaction.atomic
def save_agent(
    actor: Actor,
    values: dict[str, Any],
    *,
    agent: Agent | None = None,
    note: str = "",
    seen: int | None = None,
) -> Agent:
    """Add an agent, or change some settings of `agent`, and return it as it is now stored.

    `seen` is the version that the edit began from: if there is a newer one, `Conflict` is raised.
    """
    current = locked(agent) if agent else None
    edit = check_edit(actor, values, current)
    if current:
        require_unchanged(current.name, seen)
        Version.record(current)  # what a bulk update changed is not this author's
    row = edit.row
    leave_unrecorded(row)
    try:
        with transaction.atomic():
            row.save()
    except IntegrityError:
        raise ValidationError({"name": _("An agent with this name already exists.")}) from None
    row.groups.set(edit.groups)
    leave_unrecorded(row, False)
    Version.record(row, actor.user, short_note(note))
    return row


@transaction.atomic
def delete_agent(actor: Actor, agent: Agent) -> None:
    """Its versions stay, because runs name them."""
    current = locked(agent)
    require_editor(actor, current, action="delete")
    Version.record(current)
    current.delete()


def require_master_prompt_editor(actor: Actor) -> None:
    actor.require("steward.change_masterprompt", "configure")
    inventory = Inventory()
    inventory.require(actor, [spec for spec in inventory.agents.values() if spec.use_master_prompt])


@transaction.atomic
def save_master_prompt(actor: Actor, text: str, *, note: str = "", seen: int | None = None) -> MasterPrompt:
    require_master_prompt_editor(actor)
    if error := text_error(text):
        raise ValidationError({"text": error})
    row = MasterPrompt.objects.select_for_update().first()
    require_unchanged(MASTER_PROMPT, seen)
    if row:
        Version.record(row)
    row = row or MasterPrompt()
    row.text = text
    leave_unrecorded(row)
    row.save()
    leave_unrecorded(row, False)
    Version.record(row, actor.user, short_note(note))
    return row


def require_tone_editor(actor: Actor, key: str, action: str = "change") -> None:
    actor.require(f"steward.{action}_tone", "configure")
    inventory = Inventory()
    inventory.require(actor, users_of(TONE, key, inventory, Agent))


@transaction.atomic
def save_tone(actor: Actor, values: dict[str, Any], *, tone: Tone | None = None) -> Tone:
    """`values` has some of `key`, `label` and `prompt`."""
    row = get_or_not_found(Tone.objects.select_for_update(), tone) if tone else Tone()
    require_tone_editor(actor, row.key or values.get("key", ""), "change" if tone else "add")
    errors = {
        str(key): text_error(value) if key in TONE_KEYS else _("A tone has no such setting.")
        for key, value in values.items()
    }
    if tone and values.get("key", row.key) != row.key:
        errors["key"] = _("The key cannot change: agents and their versions refer to it.")
    if any(errors.values()):
        raise ValidationError({key: error for key, error in errors.items() if error})
    for key, value in values.items():
        setattr(row, key, value)
    row.label = row.label or row.key.replace("_", " ").replace("-", " ").title()
    row.full_clean()
    row.save()
    return row


def tone_users(tone: Tone) -> list[str]:
    """The names of the agents that have this tone, in the admin or in code."""
    return sorted({spec.name for spec in users_of(TONE, tone.key, Inventory(), Agent)})


def delete_tone(actor: Actor, tone: Tone) -> None:
    actor.require("steward.delete_tone", "configure")
    if users := tone_users(tone):
        raise Conflict("in_use", _("These agents have this tone: %s.") % ", ".join(users))
    tone.delete()


def locked(agent: Agent) -> Agent:
    """The agent as it is stored now. Other edits of it wait until the transaction ends."""
    return get_or_not_found(Agent.objects.select_for_update(), agent)


def require_unchanged(subject: str, seen: int | None) -> None:
    if seen is not None and (latest := Version.latest_number(subject)) != seen:
        text = _("Version %d was saved while you were editing, so your changes are not saved yet.")
        raise Conflict("edit_conflict", text % latest)


def short_note(note: str) -> str:
    return jsontext.clean_text(note)[:200]

"""Going back to an earlier version, and trying a change as a draft before it is published."""

from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.definitions import registry
from agents.definitions.spec import AgentSpec
from agents.errors import Conflict, Forbidden, NotFound
from agents.models import Agent, Draft, Version
from agents.models.version import MASTER_PROMPT, agent_values
from agents.services.access import Actor, usable_agent
from agents.services.configuration import saving
from agents.services.configuration.agent_edit import check_edit, require_editor, trial_spec


def get_version(subject: str, number: int | str) -> Version:
    """`subject` is an agent's name, or `MASTER_PROMPT`."""
    is_number = str(number).isdecimal() and len(str(number)) < 10
    version = Version.objects.filter(subject=subject, number=int(number)).first() if is_number else None
    if version is None:
        raise NotFound("version_not_found", _("There is no version %s.") % str(number)[:20])
    return version


def restore(actor: Actor, version: Version, *, seen: int | None = None) -> None:
    """Publish old settings as a new version. A deleted agent comes back."""
    note = _("Restored version %d") % version.number
    if version.subject == MASTER_PROMPT:
        saving.save_master_prompt(actor, version.values["text"], note=note, seen=seen)
    else:
        agent = Agent.objects.filter(name=version.subject).first()
        saving.save_agent(actor, version.values, agent=agent, note=note, seen=seen)


def draft_of(agent: Agent) -> Draft | None:
    return Draft.objects.filter(agent=agent).select_related("author").first()


def draft_values(agent: Agent) -> dict[str, Any]:
    return agent_values(agent) | _draft(agent, None).changes


def overtaken(agent: Agent, draft: Draft) -> list[str]:
    """The settings in the draft that someone has published another value for since."""
    now = agent_values(agent)
    return [key for key, value in draft.changes.items() if now[key] not in (value, draft.replaces[key])]


def own_changes(agent: Agent, origin: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """What someone changed who began with a draft's changes, `origin`, and ended with `values`."""
    began = agent_values(agent) | origin
    return {key: value for key, value in values.items() if value != began[key]}


def clashes(agent: Agent, draft: Draft, origin: dict[str, Any], values: dict[str, Any]) -> list[str]:
    """The settings among their `own_changes` that the draft has changed in another way since."""
    theirs = own_changes(agent, origin, agent_values(agent) | draft.changes)
    return [
        key for key, value in own_changes(agent, origin, values).items() if theirs.get(key, value) != value
    ]


@transaction.atomic
def save_draft(
    actor: Actor,
    agent: Agent,
    values: dict[str, Any],
    *,
    note: str = "",
    seen: int | None = None,
    stamp: str | None = None,
) -> Draft | None:
    """Keep what `values` changes in the published agent as its one draft. None if that is nothing.

    `stamp` is that of the draft that the edit began from, or empty if it began from the published agent.
    """
    agent = saving.locked(agent)
    edit = check_edit(actor, values, agent)
    saving.require_unchanged(agent.name, seen)
    if (draft := draft_of(agent)) and draft.changes != edit.changes:  # the same one twice loses nothing
        _require_stamp(draft, stamp)
    if not edit.changes:
        Draft.objects.filter(agent=agent).delete()
        return None
    fields = {
        "changes": edit.changes,
        "replaces": {key: edit.before[key] for key in edit.changes},
        "author": actor.user,
        "note": saving.short_note(note),
        "saved_at": timezone.now(),
    }
    return Draft.objects.update_or_create(agent=agent, defaults=fields)[0]


@transaction.atomic
def publish_draft(
    actor: Actor,
    agent: Agent,
    values: dict[str, Any] | None = None,
    *,
    note: str = "",
    seen: int | None = None,
    stamp: str | None = None,
) -> Agent:
    """Publish the draft as it is stored, or with `values` as a last edit of it left it."""
    agent = saving.locked(agent)
    require_editor(actor, agent)
    draft = _draft(agent, stamp)
    if values is None and (keys := overtaken(agent, draft)):
        text = _("Since the draft was saved, someone changed: %s. Edit the draft and publish it from there.")
        raise Conflict("edit_conflict", text % ", ".join(keys))
    values = draft.changes | (values or {})
    published = saving.save_agent(actor, values, agent=agent, note=note or draft.note, seen=seen)
    draft.delete()
    return published


@transaction.atomic
def discard_draft(actor: Actor, agent: Agent, *, stamp: str | None = None) -> None:
    agent = saving.locked(agent)
    require_editor(actor, agent)
    _draft(agent, stamp).delete()


def spec_for(actor: Actor, agent: Agent | str, which: str | int = "published") -> AgentSpec:
    """What to run in a test: "published", "draft" or a version's number. Start it with `dry_run`.

    Whoever may edit the agent can test any of these, even outside its audience or while it is inactive.
    Anyone else gets only the published agent, if they may use it. A code agent is always "published".
    """
    name = agent if isinstance(agent, str) else agent.name
    row = None if name in registry.names() else Agent.objects.filter(name=name).first()
    if row is None:
        spec = usable_agent(actor, name)
        if which != "published":
            raise NotFound("version_not_found", _("An agent in code has no versions and no draft."))
        return spec
    if which == "published":
        try:
            require_editor(actor, row)
        except Forbidden:
            return usable_agent(actor, name)
        return trial_spec(agent_values(row), row.version or None)
    version = None if which == "draft" else get_version(name, which)
    values = version.values if version else draft_values(row)
    require_editor(actor, row, values)
    return trial_spec(values, version.number if version else None)


def _draft(agent: Agent, stamp: str | None) -> Draft:
    draft = draft_of(agent)
    if draft is None:
        raise NotFound("draft_not_found", _("The agent %s has no draft.") % agent.name)
    _require_stamp(draft, stamp)
    return draft


def _require_stamp(draft: Draft, stamp: str | None) -> None:
    if stamp is not None and draft.stamp != stamp:
        newer = _("There is a newer draft than the one you saw, so nothing was done.")
        other = _("This agent has a draft already, so your changes are not saved yet.")
        raise Conflict("edit_conflict", newer if stamp else other)

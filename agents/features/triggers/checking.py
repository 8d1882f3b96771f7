"""Whether a trigger can work: as it is set up, and with the rights that its user has now."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ValidationError
from django.db import connection, router, transaction
from django.utils.translation import gettext as _

from agents.definitions import catalog
from agents.definitions.spec import AgentSpec
from agents.errors import NotFound
from agents.features import records
from agents.features.triggers import rows
from agents.features.triggers.models import MIN_SECRET_CHARS, Trigger
from agents.principals import Person
from tools import secrets
from tools.plumbing.connections import is_outage
from tools.sources.django_models import row_filter

logger = logging.getLogger("steward.triggers")

Problem = tuple[str, str]  # a setting, and what is wrong with it


def validate(trigger: Trigger) -> None:
    """For a file, whose users may get their rights later."""
    errors: dict[str, Any] = dict(mistakes(trigger))
    if errors:
        raise ValidationError(errors)


def obstacle(trigger: Trigger) -> str:
    """Why no run can start now, or nothing."""
    try:
        with transaction.atomic() if connection.in_atomic_block else contextlib.nullcontext():
            return next((text for _setting, text in problems(trigger)), "")
    except Exception as error:  # a host's admin may expect more of a request than a worker has
        if is_outage(error):
            raise
        logger.exception("The rights of the trigger %s could not be checked.", trigger)
        return _("The site's own code failed when it was asked for the user's rights. Its log has the error.")


def problems(trigger: Trigger) -> list[Problem]:
    return list(mistakes(trigger)) or list(_lacking(trigger))


def agent_named(name: str) -> AgentSpec | None:
    try:
        return catalog.find(name)
    except NotFound:
        return None


def mistakes(trigger: Trigger) -> Iterator[Problem]:
    agent = agent_named(trigger.agent)
    takes_data = agent is None or agent.in_code or agent.steps
    if not (trigger.message.strip() or takes_data):
        yield "message", _("Say in the message what the agent should do.")
    if trigger.event == "request" and 0 < len(secret_of(trigger)) < MIN_SECRET_CHARS:
        yield "secret", _("The secret needs %d characters at least.") % MIN_SECRET_CHARS
    if trigger.is_on_rows:
        yield from _row_mistakes(trigger, agent)


def secret_of(trigger: Trigger) -> str:
    try:
        return secrets.decrypt(trigger.secret)
    except secrets.SecretUnreadable:
        return ""


def _row_mistakes(trigger: Trigger, agent: AgentSpec | None) -> Iterator[Problem]:
    model = trigger.row_model
    if model is None:
        yield "model", _("There is no model %r that agents may read. Choose another.") % trigger.model
        return
    if router.db_for_write(model) != connection.alias:
        text = _("%s is in another database than Steward, so a row and its firing cannot commit together.")
        yield "model", text % trigger.model
        return
    sendable, columns = records.Source.for_user(model, None).fields, rows.own_columns(model)
    text = _("%(model)s has no field “%(name)s” that a trigger can use. Choose from: %(known)s.")
    for setting, known in (("fields", sendable), ("watch", columns)):
        for name in (name for name in getattr(trigger, setting) if name not in known):
            yield setting, text % {"model": trigger.model, "name": name, "known": ", ".join(known)}
    if trigger.event == "change" and not trigger.watch and columns.keys().isdisjoint(trigger.fields):
        yield "watch", _("Choose a field to watch. A many-to-many field cannot be watched.")
    try:
        row_filter.condition(model, trigger.filter)
    except ValidationError as error:
        yield "filter", " ".join(error.messages)
    for problem in records.problems(model, trigger.write_back, agent):
        yield "write_back", problem


def _lacking(trigger: Trigger) -> Iterator[Problem]:
    user, agent = trigger.run_as, agent_named(trigger.agent)
    if user is None or not user.is_active:
        yield "run_as", _("The user that it runs as is deleted or inactive. Choose an active one.")
        return
    facts = {"user": user.get_username(), "agent": trigger.agent, "model": trigger.model}
    if agent is None:
        yield "agent", _("The agent %(agent)s is deleted or inactive. Choose an active one.") % facts
    elif not agent.admits(Person(user)):
        yield "agent", _("%(user)s may not use the agent %(agent)s. Change who may ask it.") % facts
    if trigger.is_on_rows:
        source = records.Source.for_user(trigger.row_model, user)
        if not source.admin.has_view_or_change_permission(source.request):
            yield "model", _("%(user)s needs the permission to view %(model)s.") % facts
        elif trigger.write_back and not source.admin.has_change_permission(source.request):
            yield "write_back", _("%(user)s needs the permission to change %(model)s.") % facts

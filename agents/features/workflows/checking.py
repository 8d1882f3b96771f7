"""Finds a workflow's mistakes when it is saved, so that a run does not meet them."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from agents.features.workflows import results, timers
from agents.features.workflows.shape import KINDS, MAX_STEPS, WorkflowStep
from agents.features.workflows.values import PATTERN, Reference, references_in, texts_in, whole_reference
from agents.models import Agent
from agents.models.version import agent_values
from agents.services.configuration.agent_edit import Edit
from agents.services.configuration.inventory import Inventory
from tools import Tool
from tools.schema import parameters_of
from tools.sources.django_models.catalog import permissions
from tools.validation import types_taken, wrong_values

FOR_A_MODEL = (
    *("system_prompt", "preset", "tone", "use_master_prompt", "max_turns", "output_schema"),
    *("allowed_tools", "all_tools", "tool_groups", "delegates", "knowledge", "search_first"),
    *("memory", "knows_user"),
)


def objections(edit: Edit, inventory: Inventory) -> dict[str, Any]:
    if not (steps := edit.after["steps"]):
        return {}
    unused = _("A workflow has no model of its own, so it cannot use this. Give it to an agent in a step.")
    defaults = agent_values(Agent())
    found: dict[str, Any] = {key: unused for key in FOR_A_MODEL if edit.after[key] != defaults[key]}
    if len(steps) > MAX_STEPS:
        return found | {"steps": _("A workflow can have %d steps. Move some into another.") % MAX_STEPS}
    problems = Checker(edit.after["name"], inventory, edit.before["steps"]).problems(steps)
    lines = [
        _("Step %(number)d (%(key)s): %(problem)s")
        % {"number": index + 1, "key": str(steps[index].get("key") or "?")[:40], "problem": problem}
        for index, of_step in enumerate(problems)
        for problem in of_step
    ]
    return found | {"steps": lines} if lines else found


class Checker:
    """A step that is stored already may name what has gone missing, since that may come back."""

    def __init__(self, name: str, inventory: Inventory, stored: Sequence[Mapping[str, Any]] = ()) -> None:
        self.name, self.inventory, self.stored = name, inventory, stored
        self.keys: list[Any] = []
        self.earlier: dict[str, WorkflowStep] = {}
        self.beside: list[WorkflowStep] = []

    def problems(self, steps: Sequence[Mapping[str, Any]]) -> list[list[str]]:
        """Those of each step."""
        self.keys = [step.get("key") for step in steps]
        self.unread: list[Any] = []
        found = []
        for written in steps:
            try:
                step = WorkflowStep.read(written)
            except ValueError as problems:
                found.append(list(problems.args))
                self.unread.append(written.get("key"))
                continue
            if not step.beside:
                self.earlier |= {each.key: each for each in self.beside}
                self.beside = []
            found.append([str(each) for each in dict.fromkeys(self._of_step(step))])
            self.beside.append(step)
        return found

    def _of_step(self, step: WorkflowStep) -> Iterator[Any]:
        if step.key in [*self.earlier, *(each.key for each in self.beside)]:
            yield _("Another step has this key.")
        if step.beside and not (self.beside and "beside" in KINDS[self.beside[0].kind][1]):
            yield _("It can run beside the step before it only if that asks an agent or calls a tool.")
        if step.at_once and step.for_each is None:
            yield _("It has no list whose items could run at once.")
        if isinstance(step.for_each, str):
            reference = whole_reference(step.for_each)
            if not reference or self._is_text(step.for_each) or reference.path[0] == "item":
                yield _("To repeat it, give one reference to a list, such as {input.data.orders}.")
        everything = [*step.contents, list(step.when), step.for_each]
        if any(re.search(rf"\{{{PATTERN}\}}", text) for text in texts_in(everything)):
            yield _("A reference has one pair of braces, as in {input.message}.")
        for reference in references_in(everything):
            yield from self._of_reference(step, reference)
        if not str(step.subject).strip():
            yield {
                "agent": _("Choose the agent."),
                "tool": _("Choose the tool."),
                "approval": _("Write the question."),
                "say": _("Write the text."),
                "wait": timers.HOW,
            }[step.kind]
        elif step.kind == "agent":
            yield from self._of_agent(step)
        elif step.kind == "tool":
            tool = self.inventory.potential_tools.get(step.subject)
            yield from self._of_arguments(step, tool) if tool else self._unknown(step, self.inventory.tools)
        elif step.kind == "wait" and not references_in(step.subject) and not timers.end_of(step.subject):
            yield timers.HOW
        if step.permission and (step.approver != "staff" or step.permission not in permissions()):
            yield _("A permission is for staff who approve, and is written like shop.refund_order.")

    def _of_reference(self, step: WorkflowStep, reference: Reference) -> Iterator[Any]:
        key, field, *deeper = *reference.path, ""
        source = self.earlier.get(key)
        fields = results.FIELDS[source.kind] if source else ("message", "data")
        if key == "item":
            if step.for_each is None:
                yield _("%s is only for a step that repeats.") % str(reference)
        elif key in self.unread:
            return
        elif not source and key in self.keys:
            yield _("%s is of a step that has not ended by then.") % str(reference)
        elif not source and key != "input":
            text = _("%(reference)s names no step.%(hint)s To keep it as text, write \\%(reference)s.")
            yield text % {"reference": reference, "hint": _hint(key, ["input", *self.earlier])}
        elif field not in fields or (field != "data" and field != "result" and deeper[0]):
            known = ", ".join(f"{{{key}.{each}}}" for each in fields)
            yield _("There is no %(reference)s. There are: %(known)s.") % {
                "reference": reference,
                "known": known,
            }
        elif source and field == "data" and (agent := self.inventory.agents.get(source.subject)):
            keys = (agent.output_schema or {}).get("properties")
            if not (agent.in_code or agent.steps or agent.output_schema is not None):
                text = _("The agent %(agent)s has no output schema, so use {%(key)s.answer}.")
                yield text % {"agent": agent.name, "key": key}
            elif keys and deeper[0] and deeper[0] not in keys and not deeper[0].isdecimal():
                text = _("The output of %(agent)s has no “%(key)s”. It has: %(keys)s.")
                yield text % {"agent": agent.name, "key": deeper[0], "keys": ", ".join(keys)}

    def _of_agent(self, step: WorkflowStep) -> Iterator[Any]:
        reached, agents = [step.subject], self.inventory.agents
        for name in reached:  # it grows as it goes
            asked = agents[name].named_in_steps("agent") if name in agents else []
            reached += [each for each in dict.fromkeys(asked) if each not in reached]
        if self.name in reached:
            yield _("This would lead back to the workflow itself.")
        elif step.subject not in agents:
            yield from self._unknown(step, agents)
        if not (step.message.strip() or step.data is not None or step.attachments):
            yield _("Write the message for the agent, such as {input.message}.")

    def _of_arguments(self, step: WorkflowStep, tool: Tool) -> Iterator[Any]:
        schema = parameters_of(tool)
        known = schema.get("properties", {})
        for name in schema.get("required", ()):
            if name not in step.args:
                yield _("The tool needs a value for %s.") % name
        for name, value in step.args.items():
            if name not in known and schema.get("additionalProperties") is False:
                yield _("The tool has no parameter %s.") % name + _hint(name, known)
            elif self._is_text(value) and types_taken(schema, name) <= {
                "number",
                "integer",
                "boolean",
                "null",
            }:
                yield _("%(name)s takes no text, and %(value)s is text.") % {"name": name, "value": value}
        fixed = {name: value for name, value in step.args.items() if not references_in(value)}
        yield from wrong_values(schema, fixed)

    def _is_text(self, value: Any) -> bool:
        """Whether something with references in it gives text, whatever the run."""
        if reference := whole_reference(value):
            return reference.path[0] != "item" and reference.path[1:] in [
                [each] for each in ("message", *results.TEXTS)
            ]
        return isinstance(value, str) and bool(references_in(value))

    def _unknown(self, step: WorkflowStep, known: Collection[str]) -> Iterator[str]:
        if not any(each.get(step.kind) == step.subject for each in self.stored):
            text = _("There is no agent %s.") if step.kind == "agent" else _("There is no tool %s.")
            yield text % step.subject[:100] + _hint(step.subject, known)


def _hint(name: str, known: Collection[str]) -> str:
    return "".join(
        " " + _("Did you mean %s?") % each for each in difflib.get_close_matches(name[:100], known, 1)
    )

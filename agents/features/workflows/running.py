"""Follows a workflow's steps. Only its input and the journal decide, so a replay takes the same path."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any

from django.utils.translation import gettext as _

from agents import engine
from agents.definitions.contract import Input, Output
from agents.definitions.spec import AgentSpec
from agents.errors import RunFailed
from agents.features.workflows import results, timers
from agents.features.workflows.kinds import SKIPPED, Consent
from agents.features.workflows.shape import MAX_ITEMS, MODULE, WorkflowStep, in_groups
from agents.features.workflows.values import NOTHING, Unusable, fill, fill_text, references_in
from agents.models import Step
from tools.plumbing import jsontext

Scope = Mapping[str, Any]
Task = tuple[WorkflowStep, Scope]  # a step, for one item if it repeats


class WorkflowAgent:
    def __init__(self, spec: AgentSpec) -> None:
        self.spec = spec
        self.name, self.description, self.label, self.emoji = (
            spec.name,
            spec.description,
            spec.label,
            spec.emoji,
        )

    def call(self, input: Input, context: Any) -> Output:
        try:
            steps = [WorkflowStep.read(step) for step in self.spec.steps]
        except ValueError as problem:  # it was stored without being checked
            message = _("This workflow has a mistake. An administrator must correct it.")
            raise RunFailed("invalid_workflow", message, " ".join(problem.args)) from None
        with context.journalled() as execution:
            walk = Walk(execution, input)
            for group in in_groups(steps):
                walk.take(group)
            return walk.output


class Walk:
    def __init__(self, execution: engine.Execution, input: Input) -> None:
        self.execution, self.input = execution, input
        self.scope: dict[str, Any] = {
            "input": {"message": input.message, "data": {} if input.data is None else input.data}
        }
        self.output = Output()

    def take(self, group: Sequence[WorkflowStep]) -> None:
        """Each round has the next item of every step, and the first round that fails is the last."""
        rounds = {step.key: self._rounds(step) for step in group}
        taken: dict[str, list[Step]] = defaultdict(list)
        for parts in zip_longest(*filter(None, rounds.values()), fillvalue=[]):
            tasks = [task for part in parts for task in part]
            for (step, _scope), entry in zip(tasks, self._carry_out(tasks), strict=True):
                results.require_success(step, entry)
                taken[step.key].append(entry)
        for step in group:
            self.scope[step.key] = found = results.of(
                step, None if rounds[step.key] is None else taken[step.key]
            )
            if found["answer"] is not NOTHING and step.kind != "approval" and taken[step.key]:
                data = found["result" if step.kind == "tool" else "data"]
                self.output = Output(found["answer"], None if data is NOTHING else data)

    def _rounds(self, step: WorkflowStep) -> list[list[Task]] | None:
        """None if its condition does not hold. A condition that names the item chooses among the items."""
        conditions = dict(zip(step.when, step.conditions, strict=True))
        of_item = {text for text in step.when if any(each.path[0] == "item" for each in references_in(text))}
        with self._noting_mistakes(step):
            for text, condition in conditions.items():
                if text not in of_item and not condition.holds(self.scope):
                    self._note(step, _("This did not hold: %s") % text, code=SKIPPED)
                    return None
            scopes = [self.scope] if step.for_each is None else self._scopes_of_items(step)
            tasks: list[Task] = [
                (step, each) for each in scopes if all(conditions[text].holds(each) for text in of_item)
            ]
        if not tasks:
            self._note(step, _("There was no item to repeat it for."), code=SKIPPED)
        return [tasks] if step.at_once and tasks else [[task] for task in tasks]

    def _scopes_of_items(self, step: WorkflowStep) -> list[dict[str, Any]]:
        items = fill(step.for_each, self.scope)
        if items is NOTHING:
            return []
        if not isinstance(items, list):
            raise Unusable(f"{step.for_each} is not a list.")
        if len(items) > MAX_ITEMS:
            raise Unusable(f"{step.for_each} has {len(items)} items, and a step can take {MAX_ITEMS}.")
        return [self.scope | {"item": item} for item in items]

    def _carry_out(self, tasks: Sequence[Task]) -> list[Step]:
        execution, (first, scope) = self.execution, tasks[0]
        if first.kind in ("say", "wait"):
            with self._noting_mistakes(first):
                text = fill_text(str(first.subject), scope)
                return [self._note(first, text) if first.kind == "say" else self._wait(first, text)]
        filled = []
        for step, scope in tasks:  # all of them first, so that a mistake leaves nothing half begun
            with self._noting_mistakes(step):
                filled.append((step, _arguments(step, scope)))
        names = [step.subject for step, _given in filled if step.kind == "tool"]
        toolbox, entries, inputs = engine.Toolbox(execution, names), [], {}
        for step, arguments in filled:
            kind = {"agent": "agent", "approval": "consent"}.get(step.kind) or toolbox.kind_of(step.subject)
            name = step.key if step.kind == "approval" else step.subject
            entries.append(self._entry(step, kind, name, arguments=arguments))
            if step.kind == "agent":
                files = self.input.attachments if step.attachments else ()
                inputs[entries[-1].position] = Input(attachments=files, **arguments)
        allowed: Any = (lambda: {first.key: Consent(first)}) if first.kind == "approval" else toolbox.allowed
        engine.run_calls(execution, entries, allowed, since=None, inputs=inputs)
        return entries

    def _wait(self, step: WorkflowStep, text: str) -> Step:
        if (end := timers.end_of(text)) is None:
            raise Unusable(f"{step.subject} is no length and no moment within a year.")
        entry = self._entry(step, "timer", step.key, until=end.isoformat())
        if not entry.finished:
            entry.behaviour.take(self.execution, entry)
        return entry

    def _note(self, step: WorkflowStep, text: str, status: str = "succeeded", code: str = "") -> Step:
        entry = self._entry(step, "note", step.key, text=text)
        if not entry.finished:
            entry.close(status, code, text if status == "failed" else "")
            self.execution.save(entry)
        return entry

    def _entry(self, step: WorkflowStep, kind: str, name: str, **input: Any) -> Step:
        # A call that is over stays in the log under its old name when its tool is renamed.
        stored = self.execution.steps.get(self.execution.position)
        name = stored.key if stored and stored.action == step.key else name
        return self.execution.next_step(kind, name, module=MODULE, action=step.key, input=input)

    @contextmanager
    def _noting_mistakes(self, step: WorkflowStep) -> Iterator[None]:
        try:
            yield
        except Unusable as problem:
            self._note(step, str(problem), "failed", "invalid_reference")
            raise RunFailed("invalid_reference", f"{results.failure_of(step)} {problem}") from None


def _arguments(step: WorkflowStep, scope: Scope) -> dict[str, Any]:
    if step.kind == "approval":
        return {"question": fill_text(step.subject, scope)}
    given = step.args if step.kind == "tool" else {"data": step.data}
    message = {"message": fill_text(step.message, scope)} if step.kind == "agent" else {}
    arguments = message | fill(given if step.kind == "tool" or step.data is not None else {}, scope)
    try:
        jsontext.check_depth(arguments)
    except ValueError as problem:
        raise Unusable(str(problem)) from None
    return jsontext.loads(jsontext.dumps(arguments))  # as a replay will read them

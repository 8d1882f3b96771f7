"""Runs that will look a name up again: those under way, and those with an outcome that nobody has settled.

A run keeps its own copy of presets, tones and tool groups, so their names mean nothing outside it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Q

from agents.models import Agent, Approval, Run, Snapshot, Step
from agents.models.run import ACTIVE
from agents.services.configuration.references import (
    AGENT,
    GROUP,
    KNOWLEDGE,
    TOOL,
    Target,
    all_references,
    names_at,
    renamed,
)


def _paths(target: Target) -> list[list[str]]:
    paths = [["agent", *each.place] for each in all_references(target) if each.model is Agent]
    return paths + ([["agent", "direct_tool"], ["tool_groups", "*", "tools"]] if target is TOOL else [])


def _is_open(step: Step) -> bool:
    return not step.finished or (step.status == "unknown" and not step.settlement)


@dataclass
class OpenRun:
    run: Run
    target: Target
    steps: dict[int, Step]  # by position; read only for tools

    @property
    def content(self) -> dict[str, Any]:
        return Snapshot.load(self.run.config_id).content

    @property
    def names(self) -> set[str]:
        kept = (name for path in _paths(self.target) for name in names_at(self.content, path))
        return self.called if self.run.finished else {*kept, *self.called}

    @property
    def called(self) -> set[str]:
        """The tools of the calls that are not over."""
        return {step.key for step in self._tool_steps()} | {call["name"] for _, call in self._model_calls()}

    @property
    def called_by_code(self) -> set[str]:
        """Those that a code agent will ask for under the same name when it is replayed."""
        agent, groups = self.content["agent"], self.content["tool_groups"]
        if self.run.finished or not agent["in_code"]:
            return set()
        grouped = {tool for name in agent["tool_groups"] for tool in groups.get(name, {}).get("tools", ())}
        return (self.called - grouped) | {step.key for step in self._tool_steps() if step.exchange is None}

    def carry(self, moves: Mapping[str, str]) -> None:
        """Calls that are over stay in the log as they were made: a replay does not look them up."""
        content = self.content
        for path in _paths(self.target):
            content = renamed(content, path, moves)
        Run.objects.filter(pk=self.run.pk).update(config=_stored(content))
        for step, call in self._model_calls():
            if call["name"] in moves:
                call["name"] = moves[call["name"]]
                Step.objects.filter(pk=step.pk).update(output=step.output, prompt=_still_masking(step, moves))
        for step in self._tool_steps():
            if step.key in moves:
                Step.objects.filter(pk=step.pk).update(key=moves[step.key])
                Approval.objects.filter(step=step).update(tool=moves[step.key])

    def _tool_steps(self) -> list[Step]:
        return [step for step in self.steps.values() if step.kind == "tool" and _is_open(step)]

    def _model_calls(self) -> Iterator[tuple[Step, dict[str, Any]]]:
        """The steps of a reply's calls follow it in order, and are stored only when their turn comes."""
        for step in self.steps.values():
            calls = step.output.get("message", {}).get("tool_calls", ()) if step.kind == "llm" else ()
            for position, call in enumerate(calls, step.position + 1):
                answer = self.steps.get(position)
                if (answer.kind == "tool" and _is_open(answer)) if answer else not self.run.finished:
                    yield step, call


def runs_naming(target: Target, names: Collection[str]) -> list[OpenRun]:
    if target not in (TOOL, AGENT, GROUP, KNOWLEDGE):
        return []
    runs, steps = Run.objects.filter(status__in=ACTIVE), defaultdict[Any, dict[int, Step]](dict)
    if target is TOOL:
        unsettled = Step.objects.filter(status="unknown", settlement="", key__in=names)
        runs = Run.objects.filter(
            Q(status__in=ACTIVE) | Q(pk__in=list(unsettled.values_list("run", flat=True)))
        )
        for step in Step.objects.filter(run__in=runs).defer("input"):
            steps[step.run_id][step.position] = step
    found = (OpenRun(run, target, steps[run.pk]) for run in runs.only("agent", "status", "config", "root"))
    return [each for each in found if not each.names.isdisjoint(names)]


def hold_still(runs: Collection[OpenRun]) -> None:
    """No worker claims these, and no decision wakes them, until the transaction ends."""
    roots = {each.run.root_id or each.run.pk for each in runs}
    list(Run.objects.filter(pk__in=roots).order_by("pk").select_for_update().values_list("pk"))


def _still_masking(step: Step, moves: Mapping[str, str]) -> Snapshot | None:
    """The log finds a call's sensitive arguments under its tool's name in the prompt."""
    if step.prompt is None:
        return None
    sensitive = step.prompt.content["sensitive"]
    also = {new: [*sensitive.get(new, ()), *sensitive[old]] for old, new in moves.items() if old in sensitive}
    return _stored(step.prompt.content | {"sensitive": sensitive | also})


def _stored(content: dict[str, Any]) -> Snapshot:
    snapshot = Snapshot.of(content)
    snapshot.store()
    return snapshot

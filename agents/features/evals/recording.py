"""Takes from the log what a case needs to replay a run: its tools' results, and which tools its user had."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.db.models import Q

from agents import masking
from agents.definitions import catalog
from agents.engine import LOADER, NOT_RECORDED, recorded_name
from agents.features.evals.redaction import as_arguments, masked
from agents.models import Message, Run, Step
from agents.principals import Principal
from tools import registry
from tools.contract import may_call

# The engine gave these answers, not a tool.
NO_RESULT = ("unknown_tool", "forbidden", "repeated_call", "dry_run", NOT_RECORDED)


def can_record(run: Run) -> bool:
    """An agent that keeps no payloads has them in the log until its run ends."""
    root = run.root or run
    tree = [root, *root.descendants.select_related("config")]
    return not root.purged and all(each.spec["keep_payloads"] for each in tree)


def steps_below(run: Run) -> list[Step]:
    """Those of the run and of its children at any depth, in the order of the calls."""
    steps = []
    for step in run.steps.order_by("position").select_related("child").prefetch_related("prompt"):
        steps += [step, *(steps_below(step.child) if step.child else ())]
    return steps


def earlier_reads(rows: Iterable[Message]) -> list[Step]:
    """The model saw these in its history. A case's history is only text, so the agent must ask again."""
    runs = {row.run_id for row in rows}
    steps = Step.objects.filter(
        Q(run__in=runs, run__purged="") | Q(run__root__in=runs, run__root__purged=""), effect="read"
    )
    return list(steps.order_by("started_at", "pk"))


def tool_results(
    steps: Sequence[Step], earlier: Sequence[Step], sensitive: Mapping[str, Sequence[str]], secrets: set[str]
) -> list[dict[str, Any]]:
    """Of a call in earlier turns only the latest result is kept, and none if the run made it again."""
    results = list(_results(steps, sensitive, secrets))
    for entry in reversed(list(_results(earlier, sensitive, secrets))):
        if not any(
            (each["tool"], each["arguments"]) == (entry["tool"], entry["arguments"]) for each in results
        ):
            results.insert(0, entry)
    return results


def _results(
    steps: Iterable[Step], sensitive: Mapping[str, Sequence[str]], secrets: set[str]
) -> Iterator[dict[str, Any]]:
    for step in steps:
        # A replay runs these itself.
        is_own = not step.behaviour.runs_as_tool or (step.kind, step.key) == ("tool", LOADER)
        answered = step.status in ("succeeded", "failed", "unknown") and step.error_code not in NO_RESULT
        arguments = as_arguments(step.input.get("arguments"))
        if step.behaviour.is_call and answered and not is_own and arguments is not None:
            arguments = masking.mask_arguments(arguments, sensitive.get(step.key, ()))
            yield {
                "tool": recorded_name(step),
                "arguments": masked(arguments, secrets),
                "result": masked(step.output, secrets) | {"status": step.output["status"]},
            }


def offered_tools(run: Run, steps: Sequence[Step]) -> list[str]:
    """What the run was offered, and what its user would be: a fix may well give the agent another tool."""
    if recording := (run.root or run).input.get("recording"):
        return list(recording["tools"])
    shown = {
        tool["function"]["name"] for step in steps if step.prompt for tool in step.prompt.content["tools"]
    }
    principal = Principal.behind(run)
    usable = {name for name, tool in registry.all_tools().items() if may_call(tool, principal.user)}
    usable |= {f"ask_{spec.name}" for spec in catalog.all_specs() if spec.admits(principal)}
    if not run.spec["in_code"] and any(step.prompt for step in steps):  # rights gained since do not count
        usable -= {*run.spec["allowed_tools"], *(f"ask_{name}" for name in run.spec["delegates"])}
    return sorted((shown | usable) - {LOADER})

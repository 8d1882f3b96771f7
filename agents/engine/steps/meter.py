"""A paid request that is no turn of the model. It is priced, logged and held against the budgets like one."""

import random
from collections.abc import Callable
from typing import TypeVar

from django.utils.translation import gettext as _

from agents.accounting import budgets, pricing, spending
from agents.definitions.configuration import PresetSpec
from agents.engine.journal.execution import Execution
from agents.engine.journal.interrupts import Outage
from agents.errors import RunFailed
from agents.models import Provider, Run, Step
from agents.providers import Aborted, Endpoint, ProviderError, Usage
from tools.plumbing import sql
from tools.plumbing.connections import release_connections

T = TypeVar("T")


def pay_for(
    execution: Execution,
    step: Step,
    preset: PresetSpec,
    request: Callable[[Endpoint], tuple[T, Usage]],
    *,
    tokens: int,
    seconds: float,
) -> T:
    """Store a new step with a reservation for so many input tokens, make the request, and charge the step.

    Raises `RunFailed` or `ProviderError`. Either way the caller closes the step, and gives it to `settle`.
    """
    if (provider := sql.first(Provider, pk=preset.provider_id)) is None:
        raise RunFailed("preset_not_found", _("The provider of the preset %s has been removed.") % preset.key)
    preset = preset.at(provider)
    endpoint = provider.endpoint(preset.model, parameters=preset.parameters, stream=False, timeout=seconds)
    step.preset, step.model, step.provider_id = preset.key, preset.model, preset.provider_id
    step.input |= {"estimate": tokens, "max_output_tokens": None, "expected_output": 0}
    _open(execution, step, preset)
    release_connections()
    try:
        result, usage = request(endpoint)
    except Aborted:  # the step stays open, and whoever closes it counts it as lost
        execution.lease.check()
        raise Outage from None
    except ProviderError as error:
        if error.billable:
            pricing.charge(step, preset, error.usage)
        raise
    pricing.charge(step, preset, usage)
    return result


def _open(execution: Execution, step: Step, preset: PresetSpec) -> None:
    runs = [link.run for link in execution.chain]

    def reserve() -> None:
        if applying := budgets.applying_to(runs, preset, execution.principal):
            budgets.reserve(applying, runs, step, preset)

    while not execution.is_stored(step):
        try:
            execution.save(step, before=reserve)
        except budgets.FullyReserved:
            execution.lease.sleep(random.uniform(0.1, 0.5))


def count_as_lost(step: Step, presets: dict[str, PresetSpec]) -> None:
    """For a step that is found open: nobody saw how its request ended."""
    if "estimate" in step.input and step.preset in presets:
        pricing.charge_lost_call(step, presets[step.preset])


def book(run: Run, step: Step) -> None:
    if "estimate" in step.input:
        spending.book(run, step)


def settle(execution: Execution, step: Step, before: Callable[[], object], **root_changes: object) -> None:
    """Store the closed step, with whatever `before` writes, and book what it cost."""
    was_sent = execution.is_stored(step)
    execution.save_with_usage(
        step, lambda: book(execution.run, step) if was_sent else None, before=before, **root_changes
    )

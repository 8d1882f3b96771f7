"""What a bulk run may take, before it starts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from agents.accounting.estimates import text_tokens
from agents.accounting.pricing import price
from agents.definitions.configuration import Configuration
from agents.definitions.spec import AgentSpec
from agents.definitions.structured import Format
from agents.errors import Invalid, RunFailed
from agents.features.records import Record, request_for
from agents.services.access import Actor, visible_runs

ANSWER_TOKENS = 300  # a few paragraphs, or a small object
EARLIER_RUNS = 50


@dataclass(frozen=True)
class Amount:
    """For all the rows."""

    tokens: int
    cost: Decimal | None  # None if a price is unknown


@dataclass(frozen=True)
class Estimate:
    model: str
    input_tokens: int  # for an average row
    output_tokens: int
    one_call_each: Amount
    as_before: Amount | None  # if these rows take what the agent's latest bulk rows took


def estimate(
    actor: Actor,
    agent: AgentSpec,
    records: Sequence[Record],
    instruction: str,
    fields: Collection[str],
    mapping: Mapping[str, str],
) -> Estimate:
    """Raises `RunFailed` if the agent has no model."""
    config, count = Configuration.current(agent), len(records)
    preset = config.preset_chain(agent.preset)[0]
    requests = [request_for(agent, instruction, each, fields=fields, mapping=mapping) for each in records]
    as_run: Any = requests[0].agent
    prompt = config.system_message(agent.system_prompt, agent.tone, agent.use_master_prompt)
    prompt += Format(as_run.output_schema).instruction if as_run.output_schema else ""
    read = text_tokens(prompt) + sum(text_tokens(request.message) for request in requests) // count
    written = min(ANSWER_TOKENS, preset.max_output_tokens or ANSWER_TOKENS)
    cost = price(preset, read, written)
    total = Amount((read + written) * count, None if cost is None else cost * count)
    return Estimate(preset.model, read, written, total, _as_before(actor, agent, count))


def require_price(agent: AgentSpec) -> None:
    """Or a cap in money would fail every row."""
    if agent.steps:  # a workflow calls no model of its own
        return
    try:
        preset = Configuration.current(agent).preset_chain(agent.preset)[0]
    except RunFailed:  # code may need no model, or choose its own
        return
    if price(preset, 1, 1) is None:
        text = _(
            "The price of %(model)s is unknown, so a cap in dollars cannot count it. Give the cap in tokens, "
            "or enter prices on the preset “%(preset)s”."
        )
        raise Invalid("price_unknown", text % {"model": preset.model, "preset": preset.key})


def _as_before(actor: Actor, agent: AgentSpec, count: int) -> Amount | None:
    runs = visible_runs(actor).filter(agent=agent.name, via="bulk", root=None, status="succeeded")
    used = runs.order_by("-created_at").values_list("input_tokens", "output_tokens", "cost")[:EARLIER_RUNS]
    if not used:
        return None
    read, written, costs = zip(*used, strict=True)
    cost = None if None in costs else sum(costs, Decimal(0)) * count / len(used)
    return Amount(sum(read + written) * count // len(used), cost)

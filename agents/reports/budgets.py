"""How full the budgets are, and which of them cannot work as they are set up."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db.models import F, Max, Q, QuerySet
from django.utils.translation import gettext as _

from agents.accounting.counts import WARN_AT, Standing, subject_of
from agents.accounting.pricing import price
from agents.accounting.totals import today
from agents.definitions import catalog
from agents.definitions.configuration import PresetSpec, current_presets
from agents.definitions.spec import AgentSpec
from agents.models import Budget, BudgetUse
from agents.models.budget import TOTAL
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.references import AGENT


def all_budgets() -> QuerySet[Budget]:
    """All but the caps of single jobs, which only their own pages show."""
    return Budget.objects.exclude(period=TOTAL).select_related("preset", "group", "key__user").order_by("pk")


def standings(budgets: Iterable[Budget]) -> dict[int, Standing]:
    """This period's use by budget id, if any is counted. For "each user", that of the heaviest user."""
    day = today()
    uses = BudgetUse.objects.filter(start__in=[day, day.replace(day=1)])
    shared = uses.exclude(budget__scope="user").values_list("budget", "start", "subject", "cost", "tokens")
    found: dict[Any, Any] = {(pk, start, subject): amounts for pk, start, subject, *amounts in shared}
    personal = uses.filter(Q(subject__contains=" user ", subject__startswith=F("budget__period")))
    for pk, start, *amounts in personal.values_list("budget", "start").annotate(Max("cost"), Max("tokens")):
        found[pk, start, "user"] = amounts
    keys = {b: (b.pk, b.period_start(day), "user" if b.scope == "user" else subject_of(b)) for b in budgets}
    return {budget.pk: Standing(budget, *found[key]) for budget, key in keys.items() if key in found}


def nearly_spent() -> list[Standing]:
    return [standing for standing in standings(all_budgets()).values() if standing.share >= WARN_AT]


def problems(budgets: Sequence[Budget] | None = None) -> list[str]:
    """One sentence, with its remedy, for each budget that would refuse every call or never apply."""
    # Which agents a job runs is not known here.
    budgets = list(all_budgets().filter(job=None)) if budgets is None else budgets
    if not budgets:
        return []
    agents, presets = {spec.name: spec for spec in catalog.all_specs()}, current_presets()
    known = AGENT.names(Inventory())
    found = []
    for budget in budgets:
        if budget.scope == "agent" and budget.agent not in known:
            found.append(
                _("The budget “%s” names an agent that does not exist. Change or delete it.") % budget
            )
        met = _presets_met(budget, agents, presets) if budget.cost is not None else []
        text = _(
            "The budget “%(budget)s” is in money, but the price of %(model)s is unknown, so its calls are "
            "refused. Enter prices on the preset “%(preset)s” (0 if it is free), or budget in tokens."
        )
        found += [
            text % {"budget": budget, "model": preset.model, "preset": preset.key}
            for preset in met
            if price(preset, 1, 1) is None
        ]
    return found


def _presets_met(
    budget: Budget, agents: Mapping[str, AgentSpec], presets: Mapping[str, PresetSpec]
) -> list[PresetSpec]:
    if budget.scope == "preset":
        return [presets[budget.preset.key]] if budget.preset else []
    active = next((key for key, preset in presets.items() if preset.active), None)
    names = [budget.agent] if budget.scope == "agent" else list(agents)
    keys = [] if budget.scope == "agent" else [active]
    for name in names:  # grows as it goes: a child run spends from its parent's budget
        if agent := agents.get(name):
            names += [other for other in agent.delegates if other not in names]
            keys.append(agent.preset or active)
    met: dict[str, PresetSpec] = {}
    for key in keys:
        while key and key in presets and key not in met:
            met[key] = presets[key]
            key = presets[key].fallback_key
    return list(met.values())

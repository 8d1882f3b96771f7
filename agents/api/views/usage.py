from datetime import date
from typing import Any

from pydantic import Field

from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.models.money import money_text
from agents.reports import spending
from agents.services.configuration.browsing import visible_spending


class Total(Reply):
    """Of the fields from `day` to `action`, it has those that it is grouped by."""

    day: date | None = None
    agent: str = ""
    user: str | None = None
    model: str = ""
    preset: str = ""
    module: str = ""
    action: str = ""
    calls: int
    failed_calls: int
    unpriced_calls: int
    estimated_calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    duration_ms: int
    cost: str | None
    """US dollars as a decimal string; null if any call had no known price."""
    known_cost: str
    """What the calls with a price cost."""


class UsageQuery(PageQuery):
    by: str = Field("", description=f"To group by, with commas between: {', '.join(spending.DIMENSIONS)}.")
    since: date | None = None
    """The first day to count."""
    until: date | None = None
    """The last day to count."""
    agent: str = ""


class Totals(ApiView):
    @operation("get_usage", page_shape(Total))
    def get(self, query: UsageQuery) -> Any:
        """Add up model calls, tokens and cost: your own, or everyone's with log rights."""
        filters = {"day__gte": query.since, "day__lte": query.until, "agent": query.agent}
        rows = visible_spending(self.actor).filter(**{key: value for key, value in filters.items() if value})
        by = [name.strip() for name in query.by.split(",") if name.strip()]
        pager = Pager(self.http_request, query)
        page = pager.items(spending.totals(rows, by), lambda row: repr([str(row[name]) for name in by]))
        return pager.reply(
            row | {key: money_text(row[key]) for key in ("cost", "known_cost")} for row in page
        )

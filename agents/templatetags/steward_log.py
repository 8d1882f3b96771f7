"""Filters for the admin's log and reports."""

from typing import Any

from django import template
from django.utils.translation import gettext as _

from agents.reports import figures, verdict
from tools.plumbing import jsontext

register = template.Library()

register.filter("number", figures.number)
register.filter("duration", figures.duration)
register.filter("dollars", figures.dollars)
register.filter("exact", figures.exact)
register.filter("in_words", figures.in_words)
register.filter("superseded", figures.superseded)
register.filter("outcome_in_words", figures.outcome_in_words)
register.filter("fault_source", verdict.source_of)


@register.filter
def total_cost(total: dict[str, Any]) -> str:
    """Of a row of `reports.spending.totals`."""
    if total["cost"] is None and total["known_cost"]:
        return _("%s + unknown") % figures.dollars(total["known_cost"])
    return figures.dollars(total["cost"])


register.filter("share_of", figures.percent)


@register.filter
def as_json(value: Any) -> str:
    return jsontext.dumps(value, indent=2)


@register.filter
def readable(value: Any) -> str:
    """Text as it is, unless it holds a JSON object; anything else as indented JSON."""
    if not isinstance(value, str):
        return as_json(value)
    try:
        return as_json(jsontext.parse(value)) if value.startswith("{") else value
    except ValueError:
        return value


@register.filter
def pairs(arguments: Any) -> list[tuple[str, Any]]:
    """In a template, `.items` would find an argument of that name."""
    return list(arguments.items()) if isinstance(arguments, dict) else [(_("arguments"), arguments)]
